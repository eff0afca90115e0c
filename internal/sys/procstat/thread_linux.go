package procstat

import (
	"bytes"
	"errors"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sys/cpuclock"
	"github.com/tpviz/tpviz/internal/sys/sparefd"
	"github.com/tpviz/tpviz/topology"
)

// A sleeping thread whose schedstat is unchanged for dormantPollCount polls is read in full only every
// fullReadInterval polls. That still catches a new name, a new mask, or a wake-up that gets no CPU.
const (
	dormantPollCount = 3
	fullReadInterval = 16

	// After closeFilesPollCount such polls, only its schedstat is kept open.
	closeFilesPollCount = 64
)

// trackedThread is a thread with its open files and previous readings.
type trackedThread struct {
	Thread
	directory              string
	schedstat, stat, sched cachedFile

	lifetime      Counters // as last read
	lastSchedstat [3]int64 // schedstat as last read
	startTicks    int64
	idlePollCount int  // polls without progress
	generation    int  // in which it was last read
	hasBeenRead   bool // whether it has been read at all
	mask          unix.CPUSetDynamic
}

func (r *Reader) addThread(tid int) *trackedThread {
	t := &trackedThread{Thread: unknownThread, directory: r.getThreadDirectory(tid)}
	t.TID = tid
	r.threads[tid] = t
	return t
}

// refreshThread reads a thread, and reports whether it is still there.
func (r *Reader) refreshThread(t *trackedThread) bool {
	t.generation = r.generation
	text, err := t.schedstat.read(t.directory, "schedstat", r.buffer)
	if errors.Is(err, unix.ESRCH) {
		return false
	}
	if sparefd.IsExhausted(err) { // the counters are cumulative, so a later read catches up
		return true
	}
	var progress [3]int64
	parseIntegers(text, progress[:])
	hasSchedstat := progress[2] > 0 // a kernel that keeps no such statistics shows zeros
	hasRun := !hasSchedstat || progress != t.lastSchedstat
	t.idlePollCount++
	if hasRun && t.hasBeenRead {
		t.idlePollCount = 0
	}
	t.lastSchedstat = progress
	dormant := t.State == 'S' && t.idlePollCount >= dormantPollCount
	if dormant && (r.generation+t.TID)%fullReadInterval != 0 {
		return true
	}

	text, err = t.stat.read(t.directory, "stat", r.buffer)
	if sparefd.IsExhausted(err) {
		return true
	}
	s, ok := parseStat(text)
	if !ok || s.state == 'Z' || s.state == 'X' || t.hasBeenRead && s.startTicks != t.startTicks {
		return false
	}
	t.startTicks = s.startTicks
	if t.Name != string(s.name) {
		t.Name = string(s.name)
	}
	if hasRun || s.state != t.State {
		t.ChangeCount++
		now := Counters{CPUTime: s.cpuTime, RunQueueWait: sample.Unknown}
		if hasSchedstat {
			now.CPUTime, now.RunQueueWait = sample.Nanos(progress[0]), sample.Nanos(progress[1])
		}
		r.readSwitches(t, &now)
		r.accumulateCounters(t, now)
	}
	if r.isSelf && s.state == 'R' { // schedstat lags a running thread by up to a tick
		now := t.lifetime
		now.CPUTime = max(now.CPUTime, cpuclock.ReadThread(t.TID))
		r.accumulateCounters(t, now)
	}
	t.State, t.LastCPU = s.state, s.lastCPU
	r.readMask(t)
	if t.idlePollCount >= closeFilesPollCount {
		t.stat.close()
		t.sched.close()
	}
	return true
}

// accumulateCounters adds the change since the last reading to the thread's counters and the process's.
func (r *Reader) accumulateCounters(t *trackedThread, now Counters) {
	// The thread may be older than the reader, or than its worker: Go gives a new one any idle thread.
	if !t.hasBeenRead && (r.generation == 1 || t.startTicks < r.lastFillTicks) {
		t.lifetime = now
	}
	if now.CPUTime != sample.Unknown { // the thread's clock may have run ahead of schedstat
		now.CPUTime = max(now.CPUTime, t.lifetime.CPUTime)
	}
	t.addDelta(t.lifetime, now)
	r.total.addDelta(t.lifetime, now)
	t.lifetime, t.hasBeenRead = now, true
}

func (r *Reader) readSwitches(t *trackedThread, c *Counters) {
	if r.hasSched {
		text, _ := t.sched.read(t.directory, "sched", r.buffer)
		if separatorIndex := bytes.Index(text, []byte("----------------")); separatorIndex >= 0 {
			text = text[separatorIndex:] // past the name, which could imitate a label
		}
		c.Migrations = parseLabeledCount(text, "\nse.nr_migrations")
		c.Voluntary, c.Preempted = parseLabeledCount(text, "\nnr_voluntary_switches"), parseLabeledCount(text, "\nnr_involuntary_switches")
		return
	}
	text, _ := t.sched.read(t.directory, "status", r.buffer)
	c.Migrations = sample.Unknown
	c.Voluntary, c.Preempted = parseLabeledCount(text, "\nvoluntary_ctxt_switches"), parseLabeledCount(text, "\nnonvoluntary_ctxt_switches")
}

func (r *Reader) readMask(t *trackedThread) {
	if unix.SchedGetaffinityDynamic(t.TID, r.mask) != nil || slices.Equal(r.mask, t.mask) {
		return
	}
	t.mask = slices.Clone(r.mask)
	var ids []int
	for id, count := 0, r.mask.Count(); len(ids) < count; id++ {
		if r.mask.IsSet(id) {
			ids = append(ids, id)
		}
	}
	t.AllowedCPUs = topology.FormatList(ids)
}

func (r *Reader) removeThread(t *trackedThread) {
	t.schedstat.close()
	t.stat.close()
	t.sched.close()
	delete(r.threads, t.TID)
}
