package live

import (
	"cmp"
	"sync"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/scenarios"
)

// supervise runs until the scenario ends or the source is closed, and then stops everything.
func (s *Source) supervise() {
	defer close(s.stopped)
	defer s.releaseResources()
	timer := time.NewTimer(heartbeatInterval)
	defer timer.Stop()
	end, detector := s.scenario.End(), stallDetector{timeout: cmp.Or(s.options.stallTimeout, scenarios.StallTimeout)}
	for {
		now, wait := s.clock.onHeartbeat(), heartbeatInterval
		s.reserveProcs()
		s.advanceClients(now)
		for i, c := range s.executors {
			c.onTick(now)
			wait = min(wait, cmp.Or(s.scenario.Pools[i].Design.Spec().GetGrowthPollInterval(), wait))
		}
		switch {
		case s.failure.Load() != nil:
			s.abortRun()
			return
		case s.options.Endless:
		case now < end:
			wait = min(wait, s.clock.getSleepDuration(end-now))
		case s.finishIfDrained():
			return
		case detector.checkStalled(s, now):
			s.sampler.AddEvent(sample.EventNote, 0, sample.Unknown, scenarios.StalledNote)
			s.abortRun()
			return
		}
		timer.Reset(wait)
		select {
		case <-timer.C:
		case <-s.supervisorWakeup:
		case <-s.closing:
			s.stopWork()
			return
		}
	}
}

// finishIfDrained ends the run and returns true if no arrival or task remains.
func (s *Source) finishIfDrained() bool {
	if s.generatorCount.Load() > 0 || s.inFlight.Load() > 0 {
		return false
	}
	s.commandMutex.Lock()
	if s.inFlight.Load() > 0 { // a concurrent injection
		s.commandMutex.Unlock()
		return false
	}
	s.finalSample = s.takeSampleAndCancel()
	s.commandMutex.Unlock()
	s.stopWork()
	return true
}

// abortRun ends the run and counts the remaining tasks as cancelled. The final sample has the worker states
// from before cancellation and the task counts from after it.
func (s *Source) abortRun() {
	last := s.takeSampleAndCancel()
	s.stopWork()
	loadsBeforeCancel := last.Loads
	last.Loads = s.registry.readFinal(last.At, s.closing)
	if last.Loads != nil {
		last.Limits = s.limits.read(last.Limits.LoweredSettings)
		for _, clients := range s.clients {
			clients.completeSample(last)
		}
	}
	for i := range min(len(loadsBeforeCancel), len(last.Loads)) {
		last.Loads[i].Unfinished = loadsBeforeCancel[i].Unfinished
	}
	for i := range last.Pools {
		p := &last.Pools[i]
		p.Tasks.Cancelled = p.Tasks.Submitted - p.Tasks.Completed - p.Tasks.Failed - p.Tasks.Rejected
	}
	s.finalSample = last
}

// stopWork interrupts every task and returns once no thread is running one.
func (s *Source) stopWork() {
	s.commandMutex.Lock()
	s.runner.Cancel()
	s.commandMutex.Unlock()
	for _, clients := range s.clients {
		clients.close()
	}
	for _, r := range s.resources {
		r.unblock()
	}
	if s.timers != nil {
		s.timers.close()
	}
	var cancelled sync.WaitGroup // concurrently, since a task in one pool may wait for another pool
	for _, c := range s.executors {
		cancelled.Go(c.cancel)
	}
	cancelled.Wait()
	s.helpers.Wait()
}

func (s *Source) releaseResources() {
	if s.sampler != nil {
		s.sampler.Close()
	}
	s.clock.close()
	s.procs.set(0)
}

// stallDetector distinguishes a slow drain from a deadlock.
type stallDetector struct {
	timeout          time.Duration
	progress         int64
	lastCheckTime    time.Duration
	lastProgressTime time.Duration
}

func (w *stallDetector) checkStalled(s *Source, now time.Duration) bool {
	if w.lastCheckTime > 0 && now-w.lastCheckTime < heartbeatInterval/2 {
		return false
	}
	var progress int64
	for _, c := range s.executors {
		stats := c.Stats()
		progress += stats.Submitted + stats.Completed + stats.Failed + stats.Cancelled + stats.Created
	}
	hasClientTimer := s.advanceClients(now)
	if w.lastCheckTime == 0 || progress != w.progress || hasClientTimer || s.statuses.hasTimedStep() || s.timers.isAnyPending() {
		w.progress, w.lastProgressTime = progress, now
	}
	w.lastCheckTime = now
	return now-w.lastProgressTime >= w.timeout
}
