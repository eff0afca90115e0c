package scenarios

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

const serviceScenario = `[[resource]]
name = "db"
permits = 10
[[load]]
name = "orders"
rate = 600
timeout = "250ms"
retries = 3
backoff = "exp(50ms)"
steps = [{ acquire = "db", steps = [] }]
[[change]]
at = "3s"
load = "orders"
rate = 1200
over = "5s"
`

func TestInvalidServiceKeysNameTheKeyAndLine(t *testing.T) {
	nestedSteps := strings.Repeat(`[{ acquire = "db", steps = `, MaxAcquireDepth) + "[]" + strings.Repeat("}]", MaxAcquireDepth)
	for _, c := range []struct{ old, new, expected string }{
		{"permits = 10", "permits = 0", ":3: permits: expected a whole number from 1 to 1000000"},
		{"permits = 10", "", ":1: resource: permits is missing"},
		{"rate = 600", "clients = 100001", ":6: clients: expected a whole number from 1 to 100000"},
		{"rate = 600", "rate = 1\nclients = 1", ":7: clients: conflicts with rate"},
		{"rate = 600", "rate = 1\nthink = '1s'", ":7: think: is valid only with clients"},
		{"rate = 600", "clients = 1\narrivals = 'steady'", ":7: arrivals: closed-loop clients"},
		{"rate = 600", "clients = 1", ":14: rate: load orders has a count or clients"},
		{`"250ms"`, "250", ":7: timeout: "},
		{`"250ms"`, `"0s"`, ":7: timeout: expected a duration from 1µs"},
		{"retries = 3", "retries = 101", ":8: retries: expected a whole number from 0 to 100"},
		{"retries = 3", "", ":9: backoff: is valid only with retries"},
		{"exp(50ms)", "epx(50ms)", `:9: backoff: "epx" is not a distribution`},
		{"retries = 3", "retries = 3\nbackoff-factor = 0.5", ":9: backoff-factor: expected a number from 1 to 10"},
		{`acquire = "db"`, `acquire = "bd"`, `:10: acquire: "bd" is not known`},
		{"[[resource]]\nname = \"db\"\npermits = 10", "\n\n", `:10: acquire: "db" is not declared`},
		{"steps = [] }]", `steps = [{ lock = "a", steps = [{ acquire = "db", steps = [] }] }] }]`, ":10: acquire: cannot be nested here"},
		{"steps = [] }]", "steps = " + nestedSteps + " }]", ":10: acquire: the limit is 16 nested"},
		{`load = "orders"`, `load = "ordres"`, `:13: load: "ordres" is not known; did you mean "orders"?`},
		{"rate = 1200", "rate = -1", ":14: rate: expected a number from 0"},
		{"rate = 1200", "permits = 1", ":13: load: is valid only with rate"},
		{`"5s"`, `"soon"`, ":15: over: "},
		{"[[change]]", "[[variant]]\nname = 'v'\nresource = { name = 'bd', permits = 1 }\n[[change]]", `:13: resource: nothing uses the new resource "bd"`},
	} {
		_, err := Parse("mine.toml", []byte(strings.Replace(serviceScenario, c.old, c.new, 1)))
		if err == nil || !strings.Contains(err.Error(), "mine.toml"+c.expected) {
			t.Errorf("%.60s: error %v, expected %s", c.new, err, c.expected)
		}
	}
}

func TestVariantSwitchesBetweenOpenAndClosedLoop(t *testing.T) {
	const text = `load = [{name="a", clients=5, think="1ms", steps=[]}, {name="b", rate=9, arrivals="steady", steps=[]}]
		variant = {name="swapped", load=[{name="a", rate=7}, {name="b", clients=2}]}`
	loads := mustResolve(t, text, newMachine(2, 1), Overrides{Variant: "swapped"}).Loads
	if loads[0].Rate != 7 || loads[0].HasClients() || loads[1].Rate != 0 || loads[1].Client.Count != 2 {
		t.Errorf("loads are %+v", loads)
	}
}

func TestAbortYieldsTheHeldPermits(t *testing.T) {
	s := mustResolve(t, `resource = [{name="a", permits=1}, {name="b", permits=1}]
		load = {rate=100, steps=[{acquire="a", chance=0.7, steps=[
			{acquire="b", chance=0.5, steps=[{lock="l", steps=[]}]}, {fork=2, depth=2, steps=[{cpu="1us"}]}, {acquire="a", steps=[]}]}, {cpu="1us"}]}`,
		newMachine(2, 1), Overrides{})
	stream := s.Stream(false)
	for arrival, more := stream.Next(); more; arrival, more = stream.Next() {
		var expected []int
		for op, more := arrival.Task.Next(); more; op, more = arrival.Task.Next() {
			switch op.Kind {
			case OpAcquire:
				expected = slices.Insert(expected, 0, op.Resource)
			case OpRelease:
				expected = expected[1:]
			case OpFork:
				if held := slices.Collect(new(op.Child(0)).Abort()); held != nil {
					t.Fatalf("a child holds its parent's permits %v", held)
				}
			}
			if actual := slices.Collect(new(arrival.Task).Abort()); !slices.Equal(actual, expected) {
				t.Fatalf("after step kind %d the task holds %v, expected %v", op.Kind, actual, expected)
			}
		}
	}
}

// The reference integrates the rate in steps of 1 ms.
func TestArrivalCountIsTheIntegralOfTheRate(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const durationMs, initialRate = 1000, 1000.0
		type change struct{ atMs, overMs, rate int }
		startMs, stopMs := rapid.IntRange(0, 300).Draw(t, "start"), rapid.IntRange(600, durationMs).Draw(t, "stop")
		text := fmt.Sprintf("duration = '1s'\nload = {rate=1000, arrivals='steady', start='%dms', stop='%dms', steps=[]}\n", startMs, stopMs)
		changes := map[int]change{}
		for _, atMs := range rapid.SliceOfNDistinct(rapid.IntRange(0, durationMs), 1, 4, rapid.ID).Draw(t, "times") {
			c := change{atMs, rapid.SampledFrom([]int{0, 100, 2000}).Draw(t, "over"), rapid.SampledFrom([]int{0, 300, 4000}).Draw(t, "rate")}
			changes[atMs] = c
			text += fmt.Sprintf("[[change]]\nat = '%dms'\nover = '%dms'\nrate = %d\n", c.atMs, c.overMs, c.rate)
		}
		file, err := Parse("test.toml", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		s, _ := file.Resolve(newMachine(1, 1), Overrides{})
		stream, actualCount, expectedCount := s.PoolStream(0, true), 0.0, 0.0
		for cycle := range 2 {
			rate, slope, rampEndMs := initialRate, 0.0, 0
			for ms := range durationMs {
				if c, found := changes[ms]; found && c.overMs == 0 {
					rate, rampEndMs = float64(c.rate), 0
				} else if found {
					slope, rampEndMs = (float64(c.rate)-rate)/float64(c.overMs), ms+c.overMs
				}
				if ms >= rampEndMs {
					slope = 0
				}
				if ms >= startMs && ms < stopMs {
					expectedCount += (rate + slope/2) / 1000
				}
				rate += slope
				for stream.Peek() < time.Duration(cycle*durationMs+ms+1)*time.Millisecond {
					stream.Next()
					actualCount++
				}
				if math.Abs(actualCount-expectedCount) > 1.01 {
					t.Fatalf("%v arrivals by %d ms of cycle %d, expected %v", actualCount, ms+1, cycle, expectedCount)
				}
			}
		}
	})
}
