package sample

// Number is the type of a counter: Count in a sample, and float64 for a difference of two samples.
type Number interface{ Count | float64 }

// TaskCounters counts tasks by outcome. Submitted includes the rejected; the remainder is pending.
type TaskCounters[N Number] struct {
	Submitted N `cbor:"Submitted"`
	Completed N `cbor:"Completed"`
	Failed    N `cbor:"Failed"`
	Rejected  N `cbor:"Rejected"`
	Cancelled N `cbor:"Cancelled"`
}

// Tasks is the cumulative task counters of a pool or a load.
type Tasks = TaskCounters[Count]

// TaskCounterNames are the stored column names, in the order of TaskCounters.Fields.
var TaskCounterNames = [...]string{"submitted", "completed", "failed", "rejected", "cancelled"}

// Fields returns the address of each counter.
func (t *TaskCounters[N]) Fields() [len(TaskCounterNames)]*N {
	return [...]*N{&t.Submitted, &t.Completed, &t.Failed, &t.Rejected, &t.Cancelled}
}

// Pending returns the number of submitted tasks that have no outcome yet.
func (t TaskCounters[N]) Pending() N {
	return t.Submitted - t.Completed - t.Failed - t.Rejected - t.Cancelled
}

// PoolCounters counts a pool's scheduling events. Recordings, rates, sums and baselines iterate
// over Fields, so a new counter is declared only in this file.
type PoolCounters[N Number] struct {
	Created       N `cbor:"Created"`
	Exited        N `cbor:"Exited"` // includes Died
	Died          N `cbor:"Died"`
	Fillers       N `cbor:"Fillers"`
	Wakeups       N `cbor:"Wakeups"`
	FutileWakeups N `cbor:"FutileWakeups"` // the worker found no task
}

// PoolCounterNames are the stored column names, in the order of PoolCounters.Fields.
var PoolCounterNames = [...]string{"created", "exited", "died", "fillers", "wakeups", "futile_wakeups"}

// Fields returns the address of each counter.
func (c *PoolCounters[N]) Fields() [len(PoolCounterNames)]*N {
	return [...]*N{&c.Created, &c.Exited, &c.Died, &c.Fillers, &c.Wakeups, &c.FutileWakeups}
}
