package report

import (
	"math"
	"slices"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
)

// Requests is the load as its clients saw it. Each attempt is a task, so Sent plus Retried is the
// number of tasks submitted. The values are unknown unless the source runs a scenario.
type Requests struct {
	Sent      NullableFloat `json:"sent"`
	Succeeded NullableFloat `json:"succeeded"`
	Failed    NullableFloat `json:"failed"`    // requests whose last attempt was unsuccessful
	TimedOut  NullableFloat `json:"timed_out"` // attempts
	Retried   NullableFloat `json:"retried"`   // attempts after a request's first

	HasClients bool `json:"-"` // a load has a timeout, retries or closed-loop clients
}

func buildRequests(w metrics.Window, r metrics.Requests, loads []int) Requests {
	return Requests{
		Sent: NullableFloat(r.Sent), Succeeded: NullableFloat(r.Succeeded), Failed: NullableFloat(r.Failed),
		TimedOut: NullableFloat(r.TimedOut), Retried: NullableFloat(r.Retried),
		HasClients: slices.ContainsFunc(loads, func(i int) bool { return w.To.Loads[i].Requests != nil }),
	}
}

// findBusiestResource returns the resource with the longest total wait. Without one, its times are unknown.
func (r *Report) findBusiestResource() Resource {
	busiest := Resource{HoldMS: NullableFloat(math.NaN()), WaitMS: NullableFloat(math.NaN())}
	for _, resource := range r.Resources {
		if !busiest.WaitMS.Known() || resource.WaitMS*resource.Acquired > busiest.WaitMS*busiest.Acquired {
			busiest = resource
		}
	}
	return busiest
}

func (r *Report) writeRequests(p *textWriter) {
	if q := r.Requests; q.HasClients {
		p.writeList("goodput", r.Goodput.formatQuantity(Number, "requests a second"))
		p.writeList("requests", q.Sent.formatCount("sent"), q.Succeeded.formatCount("succeeded"), q.Failed.formatNonzeroCount("failed"),
			q.TimedOut.formatNonzeroCount("attempts timed out"), q.Retried.formatNonzeroCount("retries"))
	}
}
