package report

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/testutil/sampletest"
	"github.com/tpviz/tpviz/topology"
)

func TestRunQueueAndFrozenTimeAreDisjoint(t *testing.T) {
	// Four threads on two CPUs have 2 s of run delay in 1 s.
	for throttled, expectedFrozen := range map[time.Duration]NullableFloat{0: 0, 500 * ms: 0.5, time.Minute: 2} {
		s := sampletest.NewScript(topology.Uniform(1, 2, 1))
		s.Info.Kind, s.State.Quota = sample.External, &sample.Quota{CPUs: 1, Period: 100 * ms}
		s.AddWorkers(4, sample.Running)
		first := s.Advance(0)
		s.State.Quota.Throttled = sample.Nanos(throttled)
		r := Between(s.Info, first, s.Advance(time.Second))
		if r.FrozenSeconds != expectedFrozen || r.RunQueueSeconds != 2-expectedFrozen || r.Quota.ThrottledSeconds != NullableFloat(throttled.Seconds()) {
			t.Errorf("throttled for %v: run queue %v, frozen %v", throttled, r.RunQueueSeconds, r.FrozenSeconds)
		}
		if w := r.Workers[0]; w.Frozen != expectedFrozen/4 || math.Abs(float64(w.CPUsUsed+w.RunQueue+w.Frozen)-1) > 1e-9 {
			t.Errorf("throttled for %v: %+v", throttled, w)
		}
	}
}

func TestShortRunIsNotReportedAsHealthy(t *testing.T) {
	s := sampletest.NewScript(topology.Uniform(1, 2, 1))
	data, text := renderReport(t, Between(s.Info, s.Advance(0), s.Advance(200*ms)))
	expectSubstrings(t, data, `"inconclusive":"the run is too short to judge`)
	if _, findings, _ := strings.Cut(text, "Findings\n"); !strings.Contains(findings, "too short to judge") || strings.Contains(findings, "none") {
		t.Error(text)
	}
}
