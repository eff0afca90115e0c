package sample

import "time"

// Scope selects the loads that an ArrivalPeriod covers.
type Scope uint8

// The scopes of a load.
const (
	LoadScope Scope = iota // the load itself
	PoolScope              // every load of its pool
	RunScope               // every load
	Scopes    = iota
)

// ArrivalPeriod is the time in which the loads of one scope arrive. Throughput is measured over it.
type ArrivalPeriod struct {
	Start time.Duration `cbor:"Start"`
	End   time.Duration `cbor:"End"` // 0 if every load has a count: the period then lasts until they finish

	Excluded Count `cbor:"Excluded"` // completions of this load outside the period
}

// Contains reports whether a task that completes at a time counts in the period's throughput.
func (p ArrivalPeriod) Contains(at time.Duration) bool {
	return at >= p.Start && (p.End == 0 || at <= p.End)
}

// Arrivals relates the completions of one load to the arrival period of each of its scopes.
type Arrivals struct {
	Periods        [Scopes]ArrivalPeriod `cbor:"Periods"`
	LastCompletion time.Duration         `cbor:"LastCompletion"` // only if the load has a count
}

// Unfinished holds lower bounds on the times of the tasks that are pending, or that were cancelled
// to end a stalled run. It is a gauge, and may omit tasks whose age is negligible or unknown.
type Unfinished struct {
	Wait    Histogram `cbor:"Wait"` // of those that have not started
	Run     Histogram `cbor:"Run"`  // of those that have
	Latency Histogram `cbor:"Latency"`
}
