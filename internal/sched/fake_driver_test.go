package sched

import (
	"reflect"
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/topology"
)

// fakePool is a Driver and a TaskSource whose tasks are counts, and whose workers act only when a
// test says so. Its record of a worker is the worker's ID.
type fakePool struct {
	Pool[int]
	now           time.Duration
	depths        [][PriorityCount]int
	dequeueCounts [][PriorityCount]uint64
	lastPriority  Priority // of the last task dequeued
	workersByID   []*Worker[int]
	unparkedIDs   []int
	events        []sample.EventKind
	expectsResume bool
	timerDelays   [TimerCount]time.Duration
}

func expectEqual[T any](t *testing.T, name string, actual, expected T) {
	t.Helper()
	if !reflect.DeepEqual(actual, expected) {
		t.Fatalf("%s is %v, expected %v", name, actual, expected)
	}
}

func newFakeScheduler(layout *Layout) *Scheduler[int] {
	s := new(Scheduler[int])
	s.Init(layout, false)
	return s
}

func newFakePool(t *testing.T, cpuCount int, given setting.Overrides) *fakePool {
	return addFakePool(t, newFakeScheduler(NewLayout(topology.Uniform(1, cpuCount, 1), 0)), given)
}

func addFakePool(t *testing.T, s *Scheduler[int], given setting.Overrides) *fakePool {
	t.Helper()
	cpuCount := s.Permits.layout.Len()
	settings, err := setting.Resolve(given, setting.Machine{CPUs: cpuCount})
	if err != nil {
		t.Fatal(err)
	}
	p := &fakePool{depths: make([][PriorityCount]int, cpuCount+1), dequeueCounts: make([][PriorityCount]uint64, cpuCount+1)}
	p.Init(s, p)
	p.Configure(settings)
	return p
}

func (p *fakePool) changeSetting(id setting.ID, value setting.Value) {
	settings := *p.Settings()
	settings[id] = value
	p.Configure(settings)
}

// submit follows the submitter's side of the protocol.
func (p *fakePool) submit(requestedCPU int) {
	if requestedCPU == AnyCPU && !p.NeedsReschedule.IsSet() {
		queue := p.SelectQueue(uint32(p.CountQueued(0)), p.Settings())
		p.depths[queue][Normal]++
		return
	}
	placement := p.Place(0, requestedCPU, AnyCPU)
	p.depths[placement.Queue][Normal]++
	p.WakeFor(placement)
}

func (p *fakePool) search(w *Worker[int]) (found bool) {
	var search Search
	search.Begin()
	return search.Next(p, p.layout, w.Home(), CanSteal(p.Settings())) != NoQueue
}

// startTask submits a task, and returns the worker that was woken for it, now running.
func (p *fakePool) startTask(requestedCPU int) *Worker[int] {
	p.submit(requestedCPU)
	return p.finishLastWakeup()
}

func (p *fakePool) finishLastWakeup() *Worker[int] {
	w := p.workersByID[p.unparkedIDs[len(p.unparkedIDs)-1]]
	p.FinishWakeup(w, p.search(w))
	return w
}

func (p *fakePool) getStates() (states []State) {
	for _, w := range p.workersByID {
		states = append(states, w.State)
	}
	return states
}

func (p *fakePool) Now() time.Duration                        { return p.now }
func (p *fakePool) SetTimer(timer Timer, delay time.Duration) { p.timerDelays[timer] = delay }
func (p *fakePool) CountAvailableThreads() int                { return 1000 }
func (p *fakePool) Unpark(id int)                             { p.unparkedIDs = append(p.unparkedIDs, id) }
func (p *fakePool) Migrate(int, int)                          {}
func (p *fakePool) Terminate(int)                             {}
func (p *fakePool) ExpectsResume() bool                       { return p.expectsResume }
func (p *fakePool) IsPinned(int) bool                         { return true }
func (p *fakePool) AfterReschedule()                          {}
func (p *fakePool) CPUsWithPriority(Priority) CPUSet          { return p.layout.AllCPUs() }
func (p *fakePool) NonEmptyCPUs() CPUSet                      { return p.layout.AllCPUs() }
func (p *fakePool) HasTasksIn(queue int) bool                 { return p.depths[queue] != [PriorityCount]int{} }
func (p *fakePool) StealFork(bool) int                        { return NoQueue }
func (p *fakePool) QueuedPriorities() PrioritySet             { return 1<<PriorityCount - 1 }

func (p *fakePool) Spawn(w Worker[int]) *Worker[int] {
	w.Owner = w.ID
	p.workersByID = append(p.workersByID, &w)
	return &w
}

func (p *fakePool) RecordEvent(_ int, kind sample.EventKind, _ int, _ time.Duration) {
	p.events = append(p.events, kind)
}

func (p *fakePool) CountQueued(int) (count int) {
	for _, depths := range p.depths {
		for _, depth := range depths {
			count += depth
		}
	}
	return count
}

func (p *fakePool) Dequeue(queue int, priority Priority) bool {
	if p.depths[queue][priority] == 0 {
		return false
	}
	p.depths[queue][priority]--
	p.dequeueCounts[queue][priority]++
	p.lastPriority = priority
	return true
}

func (p *fakePool) DequeueCount(queue int, priority Priority) uint64 {
	return p.dequeueCounts[queue][priority]
}
