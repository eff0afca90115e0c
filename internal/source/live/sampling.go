package live

import (
	"slices"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
)

// takeSampleIfRunning returns nil after cancellation, whose effects only the final sample may show.
func (s *Source) takeSampleIfRunning() *sample.Sample {
	s.sampleMutex.Lock()
	defer s.sampleMutex.Unlock()
	if s.runner.IsCancelled() {
		return nil
	}
	return s.takeSample()
}

// takeSampleAndCancel takes the final sample and cancels the runner.
func (s *Source) takeSampleAndCancel() *sample.Sample {
	s.sampleMutex.Lock()
	defer s.sampleMutex.Unlock()
	defer s.runner.Cancel()
	return s.takeSample()
}

func (s *Source) takeSample() *sample.Sample {
	snapshot := s.sampler.Sample()
	if snapshot == nil {
		return nil
	}
	s.statuses.annotateWorkers(snapshot)
	snapshot.Process.Memory = min(snapshot.Process.Memory, readRetainedMemory())
	s.advanceClients(snapshot.At)
	snapshot.Loads = s.registry.read(snapshot.At)
	snapshot.Resources = s.readResources()
	lowered := s.scenario.LoweredSettings
	if snapshot.Limits != nil {
		lowered = slices.Concat(lowered, snapshot.Limits.LoweredSettings)
	}
	snapshot.Limits = s.limits.read(lowered)
	for _, clients := range s.clients {
		clients.completeSample(snapshot)
	}
	snapshot.Locks = make([]sample.Lock, len(s.locks))
	for i := range s.locks {
		snapshot.Locks[i] = s.locks[i].read(s.scenario.Locks[i], s.clock)
	}
	return snapshot
}

// advanceClients brings every pool's clients up to now, and reports whether any has a timer pending.
func (s *Source) advanceClients(now time.Duration) (hasTimer bool) {
	for _, clients := range s.clients {
		hasTimer = clients.advance(now) || hasTimer
	}
	return hasTimer
}
