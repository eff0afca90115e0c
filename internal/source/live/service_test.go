package live

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/internal/testutil/sourcetest"
)

func TestServiceScenarios(t *testing.T) {
	for _, c := range append(sourcetest.ListHandOffCases(), sourcetest.ServiceCases...) {
		t.Run(c.Name, func(t *testing.T) {
			c.Check(t, startSource(t, c.Scenario, Options{stallTimeout: 4 * heartbeatInterval}).runToEnd())
		})
	}
}

func TestRequestsBalance(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		source := startSource(t, sourcetest.DrawServiceScenario(t), Options{stallTimeout: heartbeatInterval})
		sourcetest.CheckRequests(t, source.runToEnd(), true)
	})
}

func TestResourceWaitersAreReportedAndReleasedBySetPermits(t *testing.T) {
	source := startSource(t, `
		resource = {name="db", permits=2}
		load = [{count=5, timeout="1h", steps=[{acquire="db", steps=[{block="1h"}]}]}]`, Options{Endless: true})
	for _, permits := range []sample.Count{2, 4} {
		requireNoError(t, source.Send(sample.Command{Type: sample.SetPermits, Value: setting.Value(permits)}))
		source.waitUntil("every worker to block", func(s *sample.Sample) bool {
			return s.Pools[0].Blocked == 5 && s.Resources[0].Waiters == 5-permits && sourcetest.CountResourceWaiters(s) == 5-permits
		})
		sourcetest.CheckResourceWaiters(t, source.last, permits, 5-permits)
	}
}
