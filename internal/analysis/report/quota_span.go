package report

import (
	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"
)

// quotaSpan tracks when an attached process had a quota, which can be set or removed at any time.
type quotaSpan struct {
	last           *sample.Quota
	limitedSeconds float64
	hasGap         bool // some sample had no quota
}

func (q *quotaSpan) add(step metrics.Window) {
	if step.To.Quota == nil {
		q.hasGap = true
		return
	}
	q.last = step.To.Quota
	if step.From.Quota != nil {
		q.limitedSeconds += step.Seconds()
	}
}

// restoreQuota returns w with the last quota that was seen, so that its throttling counts after its removal.
func (q *quotaSpan) restoreQuota(w metrics.Window) metrics.Window {
	if q.last == nil || !q.hasGap {
		return w
	}
	withQuota := *w.To
	withQuota.Quota = q.last
	return metrics.Window{From: w.From, To: &withQuota}
}

// apply corrects r, the report on w, for the time without a quota.
func (q *quotaSpan) apply(r *Report, w metrics.Window) {
	if q.last == nil || !q.hasGap {
		return
	}
	limited := q.restoreQuota(w)
	process := limited.Process()
	r.RunQueueSeconds, r.FrozenSeconds = NullableFloat(process.RunQueue*w.Seconds()), NullableFloat(process.Frozen*w.Seconds())
	r.Quota = buildQuota(limited, limited)
	r.Quota.CPUsUsed = NullableFloat(metrics.Ratio(limited.Quota().Used*w.Seconds(), q.limitedSeconds))
	r.Quota.Removed = w.To.Quota == nil
}
