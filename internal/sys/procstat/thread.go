// Package procstat reads what the kernel knows about a process, its threads and the CPUs, cheaply
// enough to do so many times a second. What a system does not tell is sample.Unknown. Counters
// start at 0 with the reader. Nothing here is safe for concurrent use.
package procstat

import "github.com/tpviz/tpviz/internal/sample"

// Thread is the kernel's view of one thread.
type Thread struct {
	TID         int
	Name        string
	State       byte // as ps shows it: R, S, D, T and so on
	LastCPU     int
	AllowedCPUs string
	Counters

	// ChangeCount grows whenever the thread has run or changed state.
	ChangeCount int
}

// Counters are what a thread has used.
type Counters struct {
	CPUTime, RunQueueWait sample.Nanos
	Voluntary, Preempted  sample.Count
	Migrations            sample.Count
}

var unknownCounters = Counters{sample.Unknown, sample.Unknown, sample.Unknown, sample.Unknown, sample.Unknown}

var unknownThread = Thread{LastCPU: sample.Unknown, Counters: unknownCounters}

// CopyTo fills the kernel's fields of w. It leaves the state, and a name that w already has.
func (t *Thread) CopyTo(w *sample.Worker) {
	if w.Name == "" {
		w.Name = t.Name
	}
	w.LastCPU, w.AllowedCPUs = t.LastCPU, t.AllowedCPUs
	w.CPUTime, w.RunQueueWait = t.CPUTime, t.RunQueueWait
	w.Voluntary, w.Preempted, w.Migrations = t.Voluntary, t.Preempted, t.Migrations
}

// addDelta adds what a thread gained between two readings.
func (c *Counters) addDelta(before, now Counters) {
	c.CPUTime = sample.AddDelta(c.CPUTime, before.CPUTime, now.CPUTime)
	c.RunQueueWait = sample.AddDelta(c.RunQueueWait, before.RunQueueWait, now.RunQueueWait)
	c.Voluntary = sample.AddDelta(c.Voluntary, before.Voluntary, now.Voluntary)
	c.Preempted = sample.AddDelta(c.Preempted, before.Preempted, now.Preempted)
	c.Migrations = sample.AddDelta(c.Migrations, before.Migrations, now.Migrations)
}
