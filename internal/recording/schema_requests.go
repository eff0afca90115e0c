package recording

import (
	"time"

	"github.com/tpviz/tpviz/internal/sample"
)

func newRequestsField() field[sample.Load] {
	return optionalField("requests", func(l *sample.Load) **sample.Requests { return &l.Requests },
		nullableField("sent", func(r *sample.Requests) *count { return &r.Sent }),
		nullableField("succeeded", func(r *sample.Requests) *count { return &r.Succeeded }),
		nullableField("failed", func(r *sample.Requests) *count { return &r.Failed }),
		nullableField("timed_out", func(r *sample.Requests) *count { return &r.TimedOut }),
		nullableField("retried", func(r *sample.Requests) *count { return &r.Retried }),
		optionalField("successes", func(r *sample.Requests) **sample.Arrivals { return &r.Successes }, newArrivalsFields()...),
	)
}

func newArrivalsFields() []field[sample.Arrivals] {
	return []field[sample.Arrivals]{
		integerField("last_completion", func(a *sample.Arrivals) *time.Duration { return &a.LastCompletion }),
		arrivalPeriodField("load", sample.LoadScope),
		arrivalPeriodField("pool", sample.PoolScope),
		arrivalPeriodField("run", sample.RunScope),
	}
}
