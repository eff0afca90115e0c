// Package poolsampler converts the statistics of this process's pools to samples, and applies commands to
// them.
package poolsampler

import (
	"os"
	"sync"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/internal/sys/cgroup"
	"github.com/tpviz/tpviz/internal/sys/procstat"
	"github.com/tpviz/tpviz/topology"
)

// NamedPool is a Pool and its description in samples.
type NamedPool struct {
	Pool        Pool
	Name        string
	Design      setting.Design
	SharesLimit bool
}

type member struct {
	NamedPool
	lastEvent int64
}

// Sampler samples pools for one reader: each event appears in one sample only. Pool counters start at the
// pool's creation, and kernel counters at the Sampler's. It is safe for concurrent use.
type Sampler struct {
	machine *topology.Topology
	members []member
	clock   func() time.Duration
	origin  time.Time // wall time at creation, when clock is 0
	log     eventLog

	commandMutex sync.Mutex
	threadBudget int

	mu             sync.Mutex
	closed         bool
	lastSampleTime time.Duration
	focus          focus
	threads        *procstat.Reader // nil if the process's statistics are unreadable
	cpus           *procstat.CPUs
	quota          *cgroup.Sampler
}

// New returns a Sampler of members. If clock is nil, it uses the time since this call.
func New(machine *topology.Topology, clock func() time.Duration, members ...NamedPool) *Sampler {
	s := &Sampler{machine: machine, clock: clock, origin: time.Now(), focus: focus{worker: noWorker}, threadBudget: ThreadBudget()}
	s.log.limiter.AllowsBursts = true
	if clock == nil {
		s.clock = func() time.Duration { return time.Since(s.origin) }
	}
	for _, m := range members {
		s.members = append(s.members, member{NamedPool: m})
	}
	s.threads, _ = procstat.Open(os.Getpid())
	s.cpus = procstat.OpenCPUs(machine)
	s.quota = cgroup.Host().Watch(cgroup.Self, s.origin)
	return s
}

// Sample returns the current state. The caller adds loads, locks and each worker's task. It returns nil
// after Close.
func (s *Sampler) Sample() *sample.Sample {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil
	}
	snapshot := &sample.Sample{At: s.clock(), CPUs: make([]sample.CPU, len(s.machine.CPUs))}
	origin := time.Now().Add(-snapshot.At)
	for i := range s.members {
		s.addPool(snapshot, i, origin)
		s.log.collect(i, &s.members[i], origin)
	}
	snapshot.Steals = mergeSteals(snapshot.Steals)
	snapshot.Events, snapshot.EventsDropped = s.log.take(s.lastSampleTime, snapshot.At)
	s.readKernelStats(snapshot)
	snapshot.Quota = s.quota.Sample()
	if snapshot.Quota != nil {
		pausedDuration := max(origin.Sub(s.origin), 0).Truncate(time.Millisecond)
		for i, period := range snapshot.Quota.Ended {
			snapshot.Quota.Ended[i].End = max(period.End-pausedDuration, 0)
		}
	}
	s.lastSampleTime = snapshot.At
	return snapshot
}

func (s *Sampler) readKernelStats(snapshot *sample.Sample) {
	s.cpus.Fill(snapshot.CPUs)
	if s.threads == nil {
		const unknown = sample.Unknown
		snapshot.Process = sample.Process{CPUTime: unknown, RunQueueWait: unknown, Switches: unknown, Migrations: unknown, Memory: unknown}
		return
	}
	s.threads.Fill(snapshot.Workers)
	snapshot.Process = s.threads.ReadProcess()
}

// Close closes the Sampler's files and leaves the pools running. It is idempotent.
func (s *Sampler) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return
	}
	s.closed = true
	if s.threads != nil {
		s.threads.Close()
	}
	s.cpus.Close()
	s.quota.Close()
}
