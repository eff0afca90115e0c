package metrics

import (
	"math"
	"slices"

	"github.com/tpviz/tpviz/internal/sample"
)

// Requests counts, within a window, what the clients of one or more loads saw. See sample.Requests.
type Requests struct {
	Sent, Succeeded, Failed, TimedOut, Retried float64
}

var unknownRequests = Requests{math.NaN(), math.NaN(), math.NaN(), math.NaN(), math.NaN()}

// HasClients reports whether any load of s has a timeout, retries or closed-loop clients.
func HasClients(s *sample.Sample) bool {
	return slices.ContainsFunc(s.Loads, func(l sample.Load) bool { return l.Requests != nil })
}

// getRequests returns a load's cumulative requests. Without clients, each task is one request.
func getRequests(l sample.Load) sample.Requests {
	if l.Requests != nil {
		return *l.Requests
	}
	t := l.Tasks
	return sample.Requests{Sent: t.Submitted, Succeeded: t.Completed, Failed: t.Failed + t.Rejected + t.Cancelled, Successes: l.Arrivals}
}

// CountRequests returns the requests of the loads with these indices. They are unknown unless the
// source runs a scenario, since the timeouts of a real service's clients are not visible.
func (w Window) CountRequests(loads []int) (sum Requests) {
	if w.To.Limits == nil || w.To.Limits.MaxPendingTasks <= 0 {
		return unknownRequests
	}
	for _, i := range loads {
		from, to := getRequests(getOrZero(w.from().Loads, i)), getRequests(w.To.Loads[i])
		sum.Sent += Delta(from.Sent, to.Sent)
		sum.Succeeded += Delta(from.Succeeded, to.Succeeded)
		sum.Failed += Delta(from.Failed, to.Failed)
		sum.TimedOut += Delta(from.TimedOut, to.TimedOut)
		sum.Retried += Delta(from.Retried, to.Retried)
	}
	return sum
}

// MeasureGoodput is MeasureThroughput for the requests that succeeded within their timeout.
func (w Window) MeasureGoodput(scope sample.Scope, loads []int) float64 {
	var excluded float64
	for _, i := range loads {
		from, to := getRequests(getOrZero(w.from().Loads, i)), getRequests(w.To.Loads[i])
		excluded += Delta(getExcluded(from.Successes, scope), getExcluded(to.Successes, scope))
	}
	return w.measureRateInPeriod(scope, loads, w.CountRequests(loads).Succeeded, excluded)
}
