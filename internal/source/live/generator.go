package live

import (
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/source/client"
	"github.com/tpviz/tpviz/internal/sys/osthread"
	"github.com/tpviz/tpviz/internal/workload"
	"github.com/tpviz/tpviz/scenarios"
)

func (s *Source) startGenerators() {
	changes := s.scenario.ChangeStream(s.options.Endless)
	for changes.Peek() == 0 {
		arrival, _ := changes.Next()
		s.applyTimedChange(*arrival.Command)
	}
	begin := make(chan struct{})
	ready := make(chan struct{})
	streams := []*scenarios.Stream{changes}
	for i := range s.executors {
		streams = append(streams, s.scenario.PoolStream(i, s.options.Endless))
	}
	clientGroups := append([]*clientGroup{nil}, s.clients...)
	for i, stream := range streams {
		clients := clientGroups[i]
		if stream.Peek() == scenarios.Never && clients == nil {
			continue
		}
		s.generatorCount.Add(1)
		s.helpers.Add(1)
		osthread.Go("tpviz-load", func(*osthread.Thread) {
			defer s.helpers.Done()
			defer notify(s.supervisorWakeup)
			defer s.generatorCount.Add(-1)
			workload.MinimizeTimerSlack()
			workload.RequestShortTimeSlice()
			ready <- struct{}{}
			<-begin
			if clients == nil {
				s.generateArrivals(stream)
			} else {
				s.generateWithClients(clients, stream)
			}
		})
		<-ready
	}
	s.clock.resume()
	close(begin)
	go s.supervise()
}

// generateArrivals submits the arrivals of stream in an open loop: it blocks only on a full queue. Arrivals
// that become due meanwhile stay in the stream and keep their scheduled time.
func (s *Source) generateArrivals(stream *scenarios.Stream) {
	wakeTime := -scenarios.MinArrivalInterval
	for stream.Peek() != scenarios.Never && s.clock.sleepUntil(max(stream.Peek(), wakeTime+scenarios.MinArrivalInterval), s.runner) {
		wakeTime = s.clock.now()
		for stream.Peek() <= wakeTime && !s.runner.IsCancelled() {
			s.submitNext(stream)
		}
	}
}

func (s *Source) submitNext(stream *scenarios.Stream) {
	arrival, _ := stream.Next()
	if arrival.Command != nil {
		s.applyTimedChange(*arrival.Command)
		return
	}
	s.submitArrival(&client.Attempt{Arrival: arrival, AgeEntry: s.registry.loads[arrival.Load].ages.Arrive(arrival.At)})
}

func (s *Source) applyTimedChange(command sample.Command) {
	if command.Type == sample.SetQuota {
		return
	}
	if err := s.Send(command); err != nil && !s.runner.IsCancelled() {
		s.limits.countRefusal(err)
		s.sampler.AddEvent(sample.EventNote, command.Pool, sample.Unknown, "a timed change was refused: "+err.Error())
	}
}

func (s *Source) submitArrival(arrival *client.Attempt) {
	stats := s.registry.loads[arrival.Load]
	stats.offered.Add(1)
	if !s.reserveInFlight(1) {
		s.limits.pendingRejections.Add(1)
		stats.rejected.Add(1)
		arrival.AgeEntry.Finish()
		s.finishAttempt(stats, arrival.Handle, false)
		return
	}
	t := s.newTask(stats, arrival.Task, arrival.CPU)
	t.id, t.arrival = s.lastID.Add(1), arrival.At
	t.ageEntry, t.attempt = arrival.AgeEntry, arrival.Handle
	if stats.payload > 0 {
		t.payload = s.memory.newPayload(stats.payload)
		if t.payload == nil {
			s.limits.payloadRejections.Add(1)
			t.end(errRejected)
			return
		}
	}
	t.submit(stats.pool, admitByPolicy)
}

// finishAttempt reports the end of a task to its client, if it has one.
func (s *Source) finishAttempt(stats *loadStats, handle client.Handle, isCompleted bool) {
	if handle != (client.Handle{}) {
		s.clients[stats.pool].finish(handle, isCompleted)
	}
}

// reserveInFlight adds taskCount to the in-flight count, unless that exceeds scenarios.MaxInFlight.
func (s *Source) reserveInFlight(taskCount int) bool {
	if s.inFlight.Add(int64(taskCount)) > scenarios.MaxInFlight {
		s.inFlight.Add(-int64(taskCount))
		return false
	}
	return true
}

func (s *Source) releaseInFlight(taskCount int) {
	if s.inFlight.Add(-int64(taskCount)) == 0 && s.generatorCount.Load() == 0 {
		notify(s.supervisorWakeup)
	}
}
