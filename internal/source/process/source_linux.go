package process

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sys/cgroup"
	"github.com/tpviz/tpviz/internal/sys/procstat"
	"github.com/tpviz/tpviz/topology"
)

// Source is a sample.Source on another process.
type Source struct {
	info   sample.Info
	closed chan struct{}

	mu         sync.Mutex // Close may come during Next
	tree       *processTree
	threads    *threadTable
	inspector  inspector
	sockets    socketTables
	shortLived *shortLivedCounter
	neighbors  neighborFinder
	cpus       *procstat.CPUs
	quota      *cgroup.Sampler
	last       *sample.Sample
	hasStarted bool // whether Next has been called
	exited     bool
}

// Open attaches to a process.
func Open(pid int) (*Source, error) {
	reader, err := procstat.Open(pid)
	if err != nil {
		return nil, err
	}
	machine, err := topology.Host()
	if err != nil {
		reader.Close()
		return nil, err
	}
	s := &Source{
		info:   sample.Info{Kind: sample.External, Name: reader.Name(), PID: reader.PID(), StartTime: time.Now(), Topology: machine},
		closed: make(chan struct{}), tree: newProcessTree(reader), cpus: procstat.OpenCPUs(machine),
		sockets: socketTables{}, shortLived: newShortLivedCounter(),
		last: &sample.Sample{Service: new(sample.NewUnknown[sample.Service]())},
	}
	s.threads = newThreadTable(s.info.Name)
	s.inspector.table = s.threads
	s.quota = cgroup.Host().Watch(s.info.PID, s.info.StartTime)
	s.last, err = s.readSample(0)
	if err != nil {
		_ = s.Close()
		return nil, fmt.Errorf("process %d: %w", pid, err)
	}
	allowedIDs, _ := topology.ParseList(s.last.Service.AllowedCPUs)
	machine.Allow(allowedIDs)
	return s, nil
}

// Info describes the process.
func (s *Source) Info() sample.Info { return s.info }

// Next returns the process's state after interval. Its last sample says that the process has exited.
func (s *Source) Next(ctx context.Context, interval time.Duration) (*sample.Sample, error) {
	if !s.hasStarted {
		s.hasStarted = true
		return s.last, nil
	}
	if s.exited {
		return nil, io.EOF
	}
	// Sleep for at least half an interval, however long the last scan took.
	wait := max(interval-(time.Since(s.info.StartTime)-s.last.At), interval/2)
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-s.closed:
	case <-time.After(wait):
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isClosed() {
		return nil, io.EOF
	}
	at := time.Since(s.info.StartTime)
	next, err := s.readSample(at)
	s.exited = errors.Is(err, procstat.ErrExited)
	if s.exited {
		next, err = s.buildExitSample(at), nil
	}
	if err == nil {
		s.last = next
	}
	return next, err
}

func (s *Source) readSample(at time.Duration) (*sample.Sample, error) {
	if err := s.tree.update(); err != nil {
		return nil, err
	}
	processes := s.tree.processes
	next := &sample.Sample{At: at, Process: s.tree.total}
	next.CPUs = slices.Repeat([]sample.CPU{unknownCPU}, len(s.info.Topology.CPUs))
	s.cpus.Fill(next.CPUs)

	s.sockets.update(processes)
	s.threads.update(processes, at)
	s.inspector.inspect(processes, at)
	s.threads.assignGroups(processes, at)
	s.shortLived.update(s.tree, s.threads)
	s.threads.copyTo(next)
	s.quota.Fill(next)

	next.Service = buildService(s.last.Service, processes)
	next.Service.Neighbors = s.neighbors.update(next, s.tree)
	next.Resources = listResources(s.last.Resources, s.threads.workers)
	next.Unavailable = append(s.listUnavailable(next), s.quota.ListUnavailable()...)
	return next, nil
}

var unknownCPU = sample.NewUnknown[sample.CPU]()

// buildExitSample repeats the last sample, so that it stays on screen.
func (s *Source) buildExitSample(at time.Duration) *sample.Sample {
	final := *s.last
	final.At = at
	if final.Quota != nil {
		quota := *final.Quota
		quota.Ended, final.Quota = nil, &quota
	}
	final.Events = []sample.Event{sample.NewEvent(at, sample.EventNote, 0, sample.Unknown, fmt.Sprintf("process %d has exited", s.info.PID))}
	return &final
}

// Send rejects every command that would change the process.
func (s *Source) Send(command sample.Command) error {
	switch command.Type {
	case sample.Focus, sample.Pause, sample.Resume:
		return nil
	}
	return errors.New("tpviz only reads this process")
}

// Close detaches.
func (s *Source) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.isClosed() {
		close(s.closed)
		s.tree.close()
		s.shortLived.close()
		s.cpus.Close()
		s.quota.Close()
	}
	return nil
}

func (s *Source) isClosed() bool {
	select {
	case <-s.closed:
		return true
	default:
		return false
	}
}
