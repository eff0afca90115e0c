package sim

import (
	"fmt"
	"reflect"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/testutil/sourcetest"
)

func TestResourceWaitsFollowErlangC(t *testing.T) {
	const permits, load = 4, 2.8
	var waits, utilizations []float64
	for seed := range replicaCount {
		settings := fmt.Sprintf("preset = 'tomcat'\n[[resource]]\nname = 'db'\npermits = %d", permits)
		last := runToEnd(t, newQueueingConfig(t, 2, load, `{ acquire = "db", steps = [{ block = "exp(1ms)" }] }`, settings, seed))
		db := last.Resources[0]
		waits = append(waits, float64(db.Waited)/float64(db.Acquired)/1e6)
		utilizations = append(utilizations, float64(db.Held)/float64(last.At))
	}
	checkAgainstTheory(t, "the mean wait for a permit in ms", erlangC(permits, load)/(permits-load), waits)
	checkAgainstTheory(t, "the mean permits in use", load, utilizations)
}

// The machine-repairman model, M/M/c//N: N clients think, and then queue for c servers.
func TestClosedLoopFollowsMachineRepairmanModel(t *testing.T) {
	const thinkMs = 10.0 // the mean service time is 1 ms
	for _, c := range []struct{ serverCount, clientCount int }{{1, 4}, {1, 12}, {3, 30}} {
		weight, totalWeight, meanBusy := 1.0, 1.0, 0.0
		for n := 1; n <= c.clientCount; n++ {
			busyCount := float64(min(n, c.serverCount))
			weight *= float64(c.clientCount-n+1) / thinkMs / busyCount
			totalWeight += weight
			meanBusy += weight * busyCount
		}
		expectedPerMs := meanBusy / totalWeight
		var throughputs, latencies []float64
		for seed := range replicaCount {
			last := runToEnd(t, withIdealCosts(newConfig(t, fmt.Sprintf("1x%dx1", c.serverCount), fmt.Sprintf(`
				seed = %d
				load = [{clients=%d, think="exp(10ms)", steps=[{cpu="exp(1ms)"}]}]`, seed, c.clientCount))))
			throughputs = append(throughputs, float64(last.Loads[0].Requests.Succeeded)/10_000)
			latencies = append(latencies, getMean(last.Loads[0].Latency).Seconds()*1000)
		}
		checkAgainstTheory(t, fmt.Sprintf("requests per ms of %+v", c), expectedPerMs, throughputs)
		checkAgainstTheory(t, fmt.Sprintf("the mean latency in ms of %+v", c), float64(c.clientCount)/expectedPerMs-thinkMs, latencies)
	}
}

func TestServiceScenarios(t *testing.T) {
	for _, c := range append(sourcetest.ListHandOffCases(), sourcetest.ServiceCases...) {
		t.Run(c.Name, func(t *testing.T) {
			config := newConfig(t, "1x2x1", c.Scenario)
			c.Check(t, runToEnd(t, config))
			c.Check(t, runToEnd(t, withIdealCosts(config)))
		})
	}
}

func TestRequestsBalanceAndIgnoreTheSamplingInterval(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		config := newConfig(t, "1x2x1", sourcetest.DrawServiceScenario(t))
		config.Ideal = rapid.Bool().Draw(t, "ideal")
		last := forEachSample(t, New(config), 700*time.Microsecond, func(s *sample.Sample) { sourcetest.CheckRequests(t, s, false) })
		sourcetest.CheckRequests(t, last, true)
		if other := runToEnd(t, config); other.At != last.At || !reflect.DeepEqual(other.Loads[0].Requests, last.Loads[0].Requests) {
			t.Fatalf("%+v at %v with one sample, but %+v at %v with many", other.Loads[0].Requests, other.At, last.Loads[0].Requests, last.At)
		}
	})
}

func TestResourceWaitersAreReportedAndReleasedBySetPermits(t *testing.T) {
	source := New(newConfig(t, "1x2x1", `
		resource = {name="db", permits=2}
		load = [{count=5, steps=[{acquire="db", steps=[{block="1h"}]}]}]`))
	nextSample(t, source, 0)
	sourcetest.CheckResourceWaiters(t, nextSample(t, source, time.Second), 2, 3)
	sendCommand(t, source, sample.Command{Type: sample.SetPermits, Value: 4})
	sourcetest.CheckResourceWaiters(t, nextSample(t, source, time.Second), 4, 1)
	for _, invalid := range []sample.Command{{Type: sample.SetPermits}, {Type: sample.SetPermits, Resource: 1, Value: 1}} {
		if source.Send(invalid) == nil {
			t.Errorf("%+v was accepted", invalid)
		}
	}
}

// With direct hand-off, a pool is the loss system M/M/c/c.
func TestDirectHandOffFollowsErlangB(t *testing.T) {
	const threadCount, load = 4, 3.0
	expected := 1.0
	for n := 1; n <= threadCount; n++ {
		expected = load * expected / (float64(n) + load*expected)
	}
	for _, pool := range []string{"", "preset = 'java-cached'", "design = 'wake-one'\nmin-threads = 4"} {
		var shares []float64
		for seed := range replicaCount {
			settings := pool + "\nmax-threads = 4\nqueue-limit = 0\nwhen-full = 'reject'"
			tasks := runToEnd(t, newQueueingConfig(t, threadCount, load, `{ block = "exp(1ms)" }`, settings, seed)).Loads[0].Tasks
			shares = append(shares, float64(tasks.Rejected)/float64(tasks.Submitted))
		}
		checkAgainstTheory(t, "the share rejected with "+pool, expected, shares)
	}
}
