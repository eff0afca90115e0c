package report

import (
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/topology"
)

func TestReportKeepsQuotaThatWasRemoved(t *testing.T) {
	info := sample.Info{Kind: sample.External, Topology: topology.Uniform(1, 2, 1)}
	builder, sanitizer := NewBuilder(info), sample.NewSanitizer(info.Topology)
	for second := range 5 {
		s := &sample.Sample{At: time.Duration(second) * time.Second}
		halfTime := sample.Nanos(min(second, 2)) * sample.Nanos(time.Second) / 2
		s.Process.RunQueueWait = halfTime
		s.Pools, s.Workers = []sample.Pool{{Name: "main"}}, []sample.Worker{{TID: 1, RunQueueWait: halfTime}}
		if second <= 2 {
			periodCount := sample.Count(10 * second)
			s.Quota = &sample.Quota{CPUs: 0.5, Period: 100 * time.Millisecond, Periods: periodCount, ThrottledPeriods: periodCount, Used: halfTime, Throttled: halfTime}
		}
		builder.Add(sanitizer.Sanitize(s))
	}
	r := builder.Report()
	if q := r.Quota; q == nil || !q.Removed || q.ThrottledPeriods != 20 || q.CPUsUsed != 0.5 || r.FrozenSeconds != 1 || r.RunQueueSeconds != 0 {
		t.Errorf("quota %+v, frozen %v s, in the run queue %v s", q, r.FrozenSeconds, r.RunQueueSeconds)
	}
	if w := r.Workers[0]; w.Frozen != 0.25 || w.RunQueue != 0 {
		t.Errorf("frozen share %v and run-queue share %v, expected 0.25 and 0", w.Frozen, w.RunQueue)
	}
}
