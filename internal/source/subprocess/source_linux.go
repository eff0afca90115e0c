package subprocess

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/source/remote"
	"github.com/tpviz/tpviz/internal/sys/cgroup"
	"github.com/tpviz/tpviz/scenarios"
)

// responseTimeout is long because a very low quota slows the child by a factor of 100 or more.
const responseTimeout = 5 * time.Minute

// source is the child's live source, plus quota counters sampled by the parent.
type source struct {
	*remote.Client
	child   *child
	group   *cgroup.Group
	sampler *cgroup.Sampler
	close   func() error

	lastSampleTime time.Duration      // of the last sample
	changes        []scenarios.Change // scheduled quota changes, not yet applied

	mu            sync.Mutex
	bandwidth     cgroup.Bandwidth
	pendingEvents []sample.Event // quota changes not yet reported as events
	closed        bool
}

// Open starts a job whose scenario has a quota. If this process is killed, its group stays until
// cgroup.RemoveStale.
func Open(ctx context.Context, job Job) (sample.Source, error) {
	scenario, err := job.resolve()
	if err != nil {
		return nil, err
	}
	s := &source{
		bandwidth: cgroup.Bandwidth{CPUs: scenario.Quota, Period: scenario.QuotaPeriod, Burst: scenario.QuotaBurst},
		changes:   slices.DeleteFunc(scenario.Changes, func(c scenarios.Change) bool { return c.Command.Type != sample.SetQuota }),
	}
	lowest := s.bandwidth
	for _, change := range s.changes {
		lowest.CPUs = min(lowest.CPUs, change.Command.Argument)
	}
	if err := lowest.Check(); err != nil {
		return nil, err
	}
	s.child, s.group, err = startWithQuota(ctx, nil, s.bandwidth)
	if err != nil {
		return nil, err
	}
	s.sampler, s.close = cgroup.Host().Watch(s.child.Pid, time.Now()), sync.OnceValue(s.shutDown)
	_ = s.child.conn.Send(startRequest{Job: job, ThreadFiles: s.group.ListThreadFiles()}) // Connect reports a closed connection
	s.Client, err = remote.Connect(ctx, s.child.conn, responseTimeout)
	if err != nil {
		err = s.wrapConnError(err)
		_ = s.Close()
		return nil, err
	}
	return s, nil
}

func (s *source) Info() sample.Info {
	info := s.Client.Info()
	info.Capabilities.SetQuota = true
	return info
}

func (s *source) Next(ctx context.Context, interval time.Duration) (*sample.Sample, error) {
	if len(s.changes) > 0 {
		interval = max(min(interval, s.changes[0].At-s.lastSampleTime), time.Millisecond)
	}
	next, err := s.Client.Next(ctx, interval)
	if err != nil {
		return nil, s.wrapConnError(err)
	}
	s.lastSampleTime = next.At
	for len(s.changes) > 0 && s.changes[0].At <= s.lastSampleTime {
		if err := s.setQuota(s.changes[0].Command.Argument); err != nil {
			return nil, err
		}
		s.changes = s.changes[1:]
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	next.Quota = s.sampler.SampleAt(next.At)
	for _, event := range s.pendingEvents {
		event.At = next.At
		next.Events = append(next.Events, event)
	}
	s.pendingEvents = nil
	return next, nil
}

// wrapConnError replaces remote.ErrConnectionClosed by the cause of the child's exit.
func (s *source) wrapConnError(err error) error {
	if !errors.Is(err, remote.ErrConnectionClosed) {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return io.EOF
	}
	return fmt.Errorf("the process under the quota has ended: %w", s.child.terminate())
}

func (s *source) Send(command sample.Command) error {
	if command.Type == sample.SetQuota {
		return s.setQuota(command.Argument)
	}
	return s.Client.Send(command)
}

func (s *source) setQuota(cpus float64) error {
	if !(cpus >= scenarios.MinQuota && cpus <= scenarios.MaxQuota) {
		return fmt.Errorf("quota must be from %g to %d CPUs, not %g", scenarios.MinQuota, scenarios.MaxQuota, cpus)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	desired := s.bandwidth
	desired.CPUs = cpus
	if desired == s.bandwidth || s.closed {
		return nil
	}
	if err := s.group.SetBandwidth(desired); err != nil {
		return err
	}
	s.sampler.RescanLimits()
	s.pendingEvents, s.bandwidth = append(s.pendingEvents, cgroup.NewChangeEvent(0, s.bandwidth.CPUs, cpus)), desired
	return nil
}

func (s *source) Close() error { return s.close() }

func (s *source) shutDown() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.sampler.Close()
	_ = s.child.Kill()
	select {
	case <-s.child.reaped:
	case <-time.After(20 * time.Millisecond): // exiting needs CPU time, so remove the quota
		_ = s.group.SetBandwidth(cgroup.Bandwidth{})
	}
	_ = s.child.terminate()
	return s.group.Remove()
}
