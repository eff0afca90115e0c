// Package pool runs tasks on a bounded set of workers: goroutines by default, or OS threads that
// are pinned to CPUs.
//
// Each CPU has a lock-free queue, and an idle worker steals from the nearest one.
// At most ActiveLimit workers run at once. When a task blocks, whether it says so or not, a filler
// runs instead; when it resumes, one worker is parked at its next safe point.
//
// A task is a plain func() for [Pool.Submit], or a [Func] where it needs a context, a result,
// children, a priority or a trigger. A task that panics is reported and the pool continues.
package pool

import (
	"cmp"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tpviz/tpviz/internal/sched"
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/internal/sys/goroutine"
)

// Pool runs tasks. Its methods are safe for concurrent use, also from its own tasks.
// PROTOCOL.md describes how its parts synchronize.
type Pool struct {
	// Read for every task, and seldom written.
	scheduler           *scheduler
	layout              *sched.Layout
	cpuQueues           []cpuQueue // one per CPU, then the shared queue
	onPanic             func(*PanicError)
	onWorkerStart       func()
	timing              atomic.Pointer[timing]
	forkingWorkers      atomic.Pointer[[]*worker]   // those that have a deque; replaced under the scheduler lock
	workerByKey         atomic.Pointer[workerTable] // replaced under the scheduler lock
	hasCancellableTasks atomic.Bool                 // a task whose context can end has been submitted
	allowsLazyParking   atomic.Bool                 // see updateLazyParking
	usedPriorities      prioritySet                 // those of every task so far
	queuedPriorities    prioritySet                 // a superset of those of the queued tasks
	dequeueFlags        atomic.Uint32               // a worker reads them after every dequeue

	core sched.Pool[*worker] // guarded by the scheduler lock, except where its comments say otherwise

	// Written by submitters.
	_                  sched.CacheLinePad
	admitted           atomic.Uint64 // the number of tasks ever admitted to the queues, and closedBit
	cachedDequeueCount atomic.Uint64 // an earlier result of sumDequeueCounts
	pushCountWhenEmpty atomic.Uint64 // see hasQueuedTasks
	requeueBatchCount  atomic.Uint64 // calls of compactQueue that have pushed entries back
	_                  sched.CacheLinePad

	rejected             atomic.Int64
	nextCancellationScan atomic.Int64 // a time on the scheduler's clock
	_                    sched.CacheLinePad

	submitterLock   chan struct{}    // held by the first of the submitters that wait for capacity
	notFull         goroutine.Parker // of that submitter
	closed          chan struct{}    // closed when closedBit is set
	terminated      chan struct{}    // closed when stopped is set
	goroutines      sync.WaitGroup   // the workers and the block detector
	driver          driver
	workers         Workers
	maxDefaultLimit int // caps the default ActiveLimit, unless 0
	pinning         pinning

	// Guarded by the scheduler lock.
	awaiting      []*triggerWait
	delays        delayQueue
	externalCount int // see registerExternal
	stopped       bool
	timers        [sched.TimerCount]*time.Timer // created on first use; the driver has the PollTimer
	totals        totals
	events        eventLog
}

// New starts a pool and its MinThreads workers. The zero Config suits the machine.
func New(config Config) (*Pool, error) {
	workers, err := config.resolveWorkers()
	if err != nil {
		return nil, err
	}
	limits, err := readHostLimits(workers)
	if err != nil {
		return nil, fmt.Errorf("pool: %w", err)
	}
	config.Workers = workers
	return newOnLayout(limits.layout, config, limits.getMaxDefaultLimit(workers))
}

// newOnLayout needs config.Workers to be set. maxDefaultLimit caps the default ActiveLimit, unless it is 0.
func newOnLayout(layout *sched.Layout, config Config, maxDefaultLimit int) (*Pool, error) {
	var s *scheduler
	if peer := config.ShareLimitWith; peer != nil {
		s, layout = peer.scheduler, peer.layout
	} else {
		s = newScheduler(layout)
	}
	p := &Pool{
		scheduler: s, layout: layout, cpuQueues: newCPUQueues(layout.Len() + 1), onPanic: config.OnPanic,
		onWorkerStart: config.OnWorkerStart, workers: config.Workers, maxDefaultLimit: maxDefaultLimit,
		submitterLock: make(chan struct{}, 1),
		closed:        make(chan struct{}), terminated: make(chan struct{}),
	}
	p.forkingWorkers.Store(new([]*worker))
	settings, err := p.resolveSettings(config, config.ShareLimitWith)
	if err != nil {
		return nil, err
	}
	if err := p.startDriver(); err != nil {
		return nil, fmt.Errorf("pool: %w", err)
	}
	s.lock()
	if peer := config.ShareLimitWith; peer != nil {
		s.isShared = true
		peer.updateLazyParking()
	}
	p.core.Init(&s.Scheduler, p.driver)
	p.core.Configure(settings)
	p.updateLazyParking()
	threads := p.listThreadWorkers()
	s.unlock()
	for _, w := range threads {
		<-w.affinity.started
	}
	return p, nil
}

func (p *Pool) startDriver() (err error) {
	if p.workers == GoroutineWorkers {
		p.driver = &goroutineDriver{baseDriver: baseDriver{p}}
		return nil
	}
	p.pinning.permitted.Store(new(p.layout.IDs()))
	p.driver, err = startThreadDriver(p)
	return err
}

// listThreadWorkers is called with the scheduler lock held.
func (p *Pool) listThreadWorkers() (workers []*worker) {
	for _, w := range p.core.Workers {
		if w.Owner.affinity != nil {
			workers = append(workers, w.Owner)
		}
	}
	return workers
}

// Reconfigure changes the settings of a running pool, as New would read them: to change one,
// start from [Pool.Config]. The callbacks and ShareLimitWith stay as they were. Tasks that are already
// queued stay queued, and a worker above a lowered bound first finishes its task.
func (p *Pool) Reconfigure(config Config) error {
	if cmp.Or(config.Workers, p.workers) != p.workers {
		return fmt.Errorf("pool: workers cannot be reconfigured: this pool's are %s", workersNames[p.workers])
	}
	config.Workers = p.workers
	if _, err := config.resolveWorkers(); err != nil {
		return err
	}
	var peer *Pool
	p.scheduler.lock()
	if len(p.scheduler.Pools) > 1 {
		peer = p
	}
	p.scheduler.unlock()
	settings, err := p.resolveSettings(config, peer)
	if err != nil {
		return err
	}
	p.scheduler.lock()
	defer p.scheduler.unlock()
	if p.stopped {
		return ErrClosed
	}
	for _, w := range p.listThreadWorkers() {
		p.scheduler.deferPin(w)
	}
	p.core.Configure(settings)
	p.updateLazyParking()
	p.signalNotFull() // the queue limit may be higher now
	return nil
}

// Config returns the settings in force, with the defaults filled in.
func (p *Pool) Config() Config {
	config := configFromSettings(p.core.Settings())
	config.Workers = p.workers
	return config
}

// resolveSettings fills in the defaults. The active limit defaults to that of the peer, if there is one.
func (p *Pool) resolveSettings(config Config, peer *Pool) (setting.Values, error) {
	if peer != nil {
		config.ActiveLimit = cmp.Or(config.ActiveLimit, peer.Config().ActiveLimit)
	}
	machine := setting.Machine{CPUs: p.layout.Len(), Quota: float64(p.maxDefaultLimit)}
	settings, err := setting.Resolve(config.getGiven(), machine)
	if err != nil {
		err = fmt.Errorf("pool: %w", err)
	}
	return settings, err
}
