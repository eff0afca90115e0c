package sim

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
)

// newQueueingConfig returns a system of serverCount servers with Poisson arrivals and a mean service time of 1 ms.
func newQueueingConfig(t *testing.T, serverCount int, load float64, service, settings string, seed int) Config {
	return withIdealCosts(newConfig(t, fmt.Sprintf("1x%dx1", serverCount), fmt.Sprintf(`
		seed = %d
		duration = "%.0fms"
		[pool]
		%s
		[[load]]
		rate = %f
		steps = [%s]`, seed, tasksPerRun/load, settings, load*1000, service)))
}

const (
	tasksPerRun  = 12_000
	replicaCount = 16
)

// checkAgainstTheory takes one value from each independent run, and fails unless expected is within four standard
// errors of their mean, and that error is small enough for the test to mean something.
func checkAgainstTheory(t *testing.T, name string, expected float64, values []float64) {
	t.Helper()
	var sum, squares float64
	for _, x := range values {
		sum += x
		squares += x * x
	}
	n := float64(len(values))
	average := sum / n
	standardError := math.Sqrt((squares/n - average*average) / (n - 1))
	t.Logf("%s: theory %.5f, simulated %.5f ± %.5f", name, expected, average, standardError)
	if math.Abs(average-expected) > 4*standardError || standardError > 0.05*expected {
		t.Errorf("%s disagrees with theory", name)
	}
}

func erlangC(serverCount int, load float64) float64 {
	blocking := 1.0
	for n := 1; n <= serverCount; n++ {
		blocking = load * blocking / (float64(n) + load*blocking)
	}
	return blocking / (1 - load/float64(serverCount)*(1-blocking))
}

const exponential = `{ cpu = "exp(1ms)" }`

func TestWaitsFollowErlangC(t *testing.T) {
	if p := erlangC(14, 10); math.Abs(p-0.17413) > 1e-5 {
		t.Fatalf("Erlang C for 14 servers at a load of 10 is %v", p)
	}
	for _, c := range []struct {
		name              string
		servers           int
		load              float64
		service, settings string
	}{
		{"a queue per CPU", 14, 10, exponential, ""},
		{"one queue", 14, 10, exponential, `queues = "shared"`},
		{"sleeping servers", 4, 2.8, `{ wait = "exp(1ms)" }`, `max-threads = 4`},
		{"a condition variable", 2, 1.2, exponential, `design = "wake-one"`},
	} {
		t.Run(c.name, func(t *testing.T) {
			var delayed, waits []float64
			for seed := range replicaCount {
				wait := runToEnd(t, newQueueingConfig(t, c.servers, c.load, c.service, c.settings, seed)).Loads[0].Wait
				delayed = append(delayed, 1-float64(wait.Counts[0])/float64(wait.Total()))
				waits = append(waits, getMean(wait).Seconds()*1000)
			}
			p := erlangC(c.servers, c.load)
			checkAgainstTheory(t, "the chance of waiting", p, delayed)
			checkAgainstTheory(t, "the mean wait in ms", p/(float64(c.servers)-c.load), waits)
		})
	}
}

func TestFixedTasksWaitAsInMD1(t *testing.T) {
	for _, load := range []float64{0.3, 0.8} {
		var waits []float64
		for seed := range replicaCount {
			last := runToEnd(t, newQueueingConfig(t, 1, load, `{ cpu = "1ms" }`, "", seed))
			waits = append(waits, getMean(last.Loads[0].Wait).Seconds()*1000)
		}
		checkAgainstTheory(t, fmt.Sprintf("the mean wait in ms at a load of %v", load), load/(2*(1-load)), waits)
	}
}

func TestRejectionsFollowMMcK(t *testing.T) {
	for _, c := range []struct {
		servers, queue int
		load           float64
	}{{1, 3, 0.9}, {4, 6, 4.8}, {8, 2, 6}} {
		state, all := 1.0, 1.0
		for n := 1; n <= c.servers+c.queue; n++ {
			state *= c.load / float64(min(n, c.servers))
			all += state
		}
		var shares []float64
		for seed := range replicaCount {
			settings := fmt.Sprintf("when-full = 'reject'\nqueue-limit = %d", c.queue)
			tasks := runToEnd(t, newQueueingConfig(t, c.servers, c.load, exponential, settings, seed)).Loads[0].Tasks
			shares = append(shares, float64(tasks.Rejected)/float64(tasks.Submitted))
		}
		checkAgainstTheory(t, fmt.Sprintf("the share rejected by M/M/%d/%d", c.servers, c.servers+c.queue), state/all, shares)
	}
}

func TestLittlesLaw(t *testing.T) {
	var inSystem, inQueue []float64
	for seed := range replicaCount {
		var pendingSum, queuedSum, samples float64
		last := forEachSample(t, New(newQueueingConfig(t, 4, 3.2, exponential, "", seed)), 3*time.Millisecond, func(s *sample.Sample) {
			pendingSum += float64(countPending(s.Loads[0].Tasks))
			queuedSum += float64(s.Pools[0].Queued)
			samples++
		})
		load := last.Loads[0]
		rate := float64(load.Tasks.Completed) / last.At.Seconds()
		inSystem = append(inSystem, pendingSum/samples/(rate*getMean(load.Latency).Seconds()))
		inQueue = append(inQueue, queuedSum/samples/(rate*getMean(load.Wait).Seconds()))

		var waited sample.Nanos
		for _, byCause := range last.Pools[0].WaitTimes {
			waited += byCause
		}
		if waited != load.Wait.Sum {
			t.Errorf("the queue's length over time comes to %d ns, and the tasks' waits to %d", waited, load.Wait.Sum)
		}
	}
	checkAgainstTheory(t, "tasks in the system over rate times latency", 1, inSystem)
	checkAgainstTheory(t, "tasks in the queue over rate times wait", 1, inQueue)
}
