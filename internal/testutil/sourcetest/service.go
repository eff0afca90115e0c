package sourcetest

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tpviz/tpviz/internal/sample"
)

// ServiceCase is a scenario whose final counts are the same live and simulated, however slow the host.
type ServiceCase struct {
	Name     string
	Scenario string

	tasks       sample.Tasks // of the first load
	requests    *sample.Requests
	minDuration time.Duration
}

// ServiceCases covers resources, timeouts, retries and rate changes.
var ServiceCases = []ServiceCase{
	{
		Name: "a resource serializes its holders",
		Scenario: `resource = {name="db", permits=2}
			load = [{count=8, steps=[{acquire="db", steps=[{block="10ms"}]}]}]`,
		tasks: sample.Tasks{Submitted: 8, Completed: 8}, minDuration: 40 * time.Millisecond,
	},
	{
		Name: "a crash releases nested permits",
		Scenario: `resource = [{name="a", permits=1}, {name="b", permits=1}]
			load = [{count=4, steps=[{acquire="a", steps=[{acquire="b", steps=[{async="1ms"}, {crash=true}]}]}]}]`,
		tasks: sample.Tasks{Submitted: 4, Failed: 4},
	},
	{
		Name: "a timed change ends a deadlock on a resource",
		Scenario: `resource = {name="db", permits=1}
			change = {at="30ms", permits=2}
			load = [{count=1, steps=[{acquire="db", steps=[{acquire="db", steps=[]}]}]}]`,
		tasks: sample.Tasks{Submitted: 1, Completed: 1}, minDuration: 30 * time.Millisecond,
	},
	{
		Name: "a deadlock on a resource fails the request",
		Scenario: `resource = {name="db", permits=1}
			load = [{count=1, retries=2, steps=[{acquire="db", steps=[{acquire="db", steps=[]}]}]}]`,
		tasks: sample.Tasks{Submitted: 1, Cancelled: 1}, requests: &sample.Requests{Sent: 1, Failed: 1},
	},
	{
		Name:     "a task within its timeout succeeds",
		Scenario: `load = [{count=3, timeout="1h", retries=2, steps=[{cpu="1us"}]}]`,
		tasks:    sample.Tasks{Submitted: 3, Completed: 3}, requests: &sample.Requests{Sent: 3, Succeeded: 3},
	},
	{
		Name:     "abandoned attempts still run",
		Scenario: `load = [{count=3, timeout="5ms", retries=2, steps=[{block="20ms"}]}]`,
		tasks:    sample.Tasks{Submitted: 9, Completed: 9}, requests: &sample.Requests{Sent: 3, Failed: 3, TimedOut: 9, Retried: 6},
	},
	{
		Name: "clients time out while the submitter is blocked",
		Scenario: `pool = {max-threads=1, queue-limit=1}
			load = [{count=5, timeout="1ms", retries=1, steps=[{block="5ms"}]}]`,
		tasks: sample.Tasks{Submitted: 10, Completed: 10}, requests: &sample.Requests{Sent: 5, Failed: 5, TimedOut: 10, Retried: 5},
	},
	{
		Name:     "backoff grows by its factor and is not a stall",
		Scenario: `load = [{count=1, retries=3, backoff="20ms", backoff-factor=4, steps=[{crash=true}]}]`,
		tasks:    sample.Tasks{Submitted: 4, Failed: 4}, requests: &sample.Requests{Sent: 1, Failed: 1, Retried: 3}, minDuration: 420 * time.Millisecond,
	},
	{
		Name: "a closed-loop client waits for its response",
		Scenario: `duration = "50ms"
			load = [{clients=3, steps=[{block="60ms"}]}]`,
		tasks: sample.Tasks{Submitted: 3, Completed: 3}, requests: &sample.Requests{Sent: 3, Succeeded: 3},
	},
	{
		Name: "rate changes and ramps set the arrival count",
		Scenario: `duration = "150ms"
			change = [{at="50ms", rate=3000, over="50ms"}, {at="100ms", rate=0}]
			load = [{rate=1000, arrivals="steady", steps=[]}]`,
		tasks: sample.Tasks{Submitted: 150, Completed: 150},
	},
}

// ListHandOffCases covers queue-limit = 0 with each design and policy. Five tasks arrive at three workers.
func ListHandOffCases() (cases []ServiceCase) {
	for _, pool := range []string{
		`min-threads=0`, `min-threads=1, growth="queue-full"`, `preset="java-cached"`, `steal=false`,
		`design="thread-per-task"`, `design="wake-one", min-threads=3`, `design="dispatcher", min-threads=3`,
	} {
		for _, policy := range []string{"reject", "drop-oldest", "block"} {
			c := ServiceCase{
				Name: "hand-off/" + policy + "/" + pool, tasks: sample.Tasks{Submitted: 5, Completed: 3, Rejected: 2},
				Scenario: fmt.Sprintf(`pool = {%s, max-threads=3, queue-limit=0, when-full=%q}
				load = [{count=5, steps=[{block="200ms"}]}]`, pool, policy),
			}
			if policy == "block" {
				c.Scenario = strings.Replace(c.Scenario, "200ms", "10ms", 1)
				c.tasks, c.minDuration = sample.Tasks{Submitted: 5, Completed: 5}, 20*time.Millisecond
			}
			cases = append(cases, c)
		}
	}
	return cases
}

// Check fails the test unless last is the expected final sample of the case.
func (c ServiceCase) Check(t *testing.T, last *sample.Sample) {
	t.Helper()
	load := last.Loads[0]
	if load.Tasks != c.tasks || last.At < c.minDuration {
		t.Errorf("tasks are %+v at %v, expected %+v after at least %v", load.Tasks, last.At, c.tasks, c.minDuration)
	}
	if (load.Requests == nil) != (c.requests == nil) {
		t.Fatalf("requests are %+v, expected %+v", load.Requests, c.requests)
	}
	if c.requests != nil {
		actual := *load.Requests
		actual.Successes = nil
		if actual != *c.requests {
			t.Errorf("requests are %+v, expected %+v", actual, *c.requests)
		}
	}
}

// DrawServiceScenario returns a short scenario whose first load has clients.
func DrawServiceScenario(t *rapid.T) string {
	choose := func(label string, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, label) }
	return fmt.Sprintf(`duration = "10ms"
		pool = {design=%q, min-threads=2, max-threads=3, queue-limit=%s, when-full=%q, growth=%q}
		resource = {name="db", permits=%s}
		load = [{%s, retries=%s, backoff=%q, steps=[%s]}, {rate=500, steps=[{cpu="5us"}]}]`,
		choose("design", "pool", "pool", "wake-one", "dispatcher", "thread-per-task"), choose("queue-limit", "0", "1", "3", "1000"),
		choose("when-full", "block", "reject", "caller-runs", "drop-oldest"), choose("growth", "on-demand", "queue-full"), choose("permits", "1", "2"),
		choose("amount", `rate=2000, timeout="1ms"`, `count=10, timeout="500us"`, `clients=5`, `clients=8, think="exp(1ms)", timeout="400us"`),
		choose("retries", "1", "3"), choose("backoff", "0", "exp(1ms)"),
		choose("steps", `{cpu="20us"}`, `{acquire="db", steps=[{block="exp(300us)"}]}`, `{acquire="db", steps=[{cpu="5us"}, {crash=true, chance=0.3}]}`,
			`{fork=2, steps=[{acquire="db", chance=0.5, steps=[{wait="100us"}]}]}`, `{async="exp(400us)"}`))
}

// CheckRequests fails the test unless the requests of s's first load agree with its tasks. In the
// final sample, nothing may be pending and no permit may be held.
func CheckRequests(t *rapid.T, s *sample.Sample, isFinal bool) {
	t.Helper()
	requests, tasks := s.Loads[0].Requests, s.Loads[0].Tasks
	pendingRequests := requests.Sent - requests.Succeeded - requests.Failed
	pendingTasks := tasks.Submitted - tasks.Completed - tasks.Failed - tasks.Rejected - tasks.Cancelled
	if requests.Sent+requests.Retried != tasks.Submitted || requests.Succeeded > tasks.Completed || min(pendingRequests, pendingTasks) < 0 {
		t.Fatalf("requests %+v do not agree with tasks %+v", requests, tasks)
	}
	if isFinal && (pendingRequests+pendingTasks > 0 || s.Resources[0].InUse != 0) {
		t.Fatalf("the run ended with requests %+v, tasks %+v and resource %+v", requests, tasks, s.Resources[0])
	}
}

// CountResourceWaiters returns the number of workers that are reported as waiting for the first resource.
func CountResourceWaiters(s *sample.Sample) (count sample.Count) {
	for _, w := range s.Workers {
		if w.WaitReason == sample.WaitSemaphore && w.WaitTarget == s.Resources[0].Name && w.WaitStart >= 0 {
			count++
		}
	}
	return count
}

// CheckResourceWaiters fails the test unless all permits of the first resource are in use, and
// waiterCount workers wait for it.
func CheckResourceWaiters(t *testing.T, s *sample.Sample, permits, waiterCount sample.Count) {
	t.Helper()
	if r := s.Resources[0]; r.Permits != permits || r.InUse != permits || r.Waiters != waiterCount || CountResourceWaiters(s) != waiterCount {
		t.Errorf("%+v with %d waiting workers, expected %d permits in use and %d waiters", r, CountResourceWaiters(s), permits, waiterCount)
	}
}
