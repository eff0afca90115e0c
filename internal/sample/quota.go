package sample

import "time"

// Quota is the CPU bandwidth limit that binds the process. Its counters start at 0 with the source.
type Quota struct {
	Group     string        `cbor:"Group"`     // the cgroup that carries the limit
	Version   int           `cbor:"Version"`   // of cgroups; 0 if simulated
	Inherited bool          `cbor:"Inherited"` // the group is an ancestor of the process's own
	CPUs      float64       `cbor:"CPUs"`
	Period    time.Duration `cbor:"Period"`
	Burst     Nanos         `cbor:"Burst"`

	Periods          Count `cbor:"Periods"`
	ThrottledPeriods Count `cbor:"ThrottledPeriods"`
	Throttled        Nanos `cbor:"Throttled"` // summed over CPUs, so it can exceed wall time; if Inherited, only the process's group's where known
	Used             Nanos `cbor:"Used"`      // by the whole group
	Pressure         Nanos `cbor:"Pressure"`  // time in which some thread waited for a CPU

	Ended []Period `cbor:"Ended"` // since the previous sample
}

// Period is one period of a quota.
type Period struct {
	End          time.Duration `cbor:"End"` // on the source's clock
	Used         Nanos         `cbor:"Used"`
	Throttled    Nanos         `cbor:"Throttled"`
	WasThrottled bool          `cbor:"WasThrottled"`
}
