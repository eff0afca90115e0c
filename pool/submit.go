package pool

import (
	"context"
	"fmt"

	"github.com/tpviz/tpviz/internal/sched"
	"github.com/tpviz/tpviz/internal/setting"
)

// closedBit in Pool.admitted makes refusing new work and counting it one atomic step.
const closedBit = 1 << 63

// unlimitedCapacity, passed to admit, ignores the queue limit.
const unlimitedCapacity = 1 << 62

func (p *Pool) isClosed() bool { return p.admitted.Load()&closedBit != 0 }

// Submit queues a task. An error means that the task will not run.
// If the queue is full it follows Config.WhenFull, which by default waits for capacity.
func (p *Pool) Submit(task func()) error {
	if task == nil {
		return errNilTask
	}
	// This is submit, inlined by hand: the call would cost a twentieth of an empty task.
	e, r := funcEntry(task), route{cpu: sched.AnyCPU}
	if p.scheduler.lazy.mayBeOccupied.Load() && p.tryHandOff(e) {
		return nil
	}
	if ticket := p.admit(0); ticket != 0 {
		p.enqueue(e, ticket, r)
		return nil
	}
	return p.submitWhenFull(context.Background(), e, r)
}

// TrySubmit is like Submit, but returns ErrFull at once if the queue is full.
func (p *Pool) TrySubmit(task func()) error {
	if task == nil {
		return errNilTask
	}
	return p.submit(context.Background(), funcEntry(task), route{cpu: sched.AnyCPU, admission: admitIfNotFull})
}

// SubmitTask is like Submit, for a task that takes a [Task] and options. The context bounds the
// wait for capacity, and a task whose context ends before it starts is cancelled. To learn how the
// task ended, use [OnDone], [Pool.Go] or a [Group].
func (p *Pool) SubmitTask(ctx context.Context, task Func, options ...Option) error {
	j := &job{ctx: ctx, fn: task}
	j.applyOptions(options)
	if task == nil {
		return errNilTask
	}
	return p.submitJob(j)
}

func (p *Pool) submitJob(j *job) error {
	r := route{cpu: sched.AnyCPU, priority: j.priority, admission: j.admission}
	if j.hasCPU() {
		cpu, allowed := p.layout.Index(int(j.extra.cpuID))
		if !allowed {
			return fmt.Errorf("pool: CPU %d is not among the allowed CPUs %v", j.extra.cpuID, p.layout.IDs())
		}
		r.cpu = cpu
	}
	if err := j.ctx.Err(); err != nil {
		return p.reject(err)
	}
	if !p.hasCancellableTasks.Load() && canEnd(j.ctx) {
		p.hasCancellableTasks.Store(true)
	}
	if j.hasTrigger() {
		return p.awaitTrigger(j, r)
	}
	return p.submit(j.ctx, jobEntry(j), r)
}

// route is how a task enters the queues.
type route struct {
	cpu       int
	priority  sched.Priority
	admission admission
}

func (p *Pool) submit(ctx context.Context, e entry, r route) error {
	if p.scheduler.lazy.mayBeOccupied.Load() && r.cpu == sched.AnyCPU && p.tryHandOff(e) {
		return nil
	}
	ticket := p.admit(0)
	if ticket == 0 {
		return p.submitWhenFull(ctx, e, r)
	}
	p.enqueue(e, ticket, r)
	return nil
}

// admit returns a ticket above 0, after which the task must be queued, or 0 if the pool is closed
// or holds QueueLimit plus extraCapacity tasks. It shares no counter with the workers: it sums the
// queues' dequeue counts, and only when the cached sum says that the pool is full.
func (p *Pool) admit(extraCapacity uint64) (ticket uint64) {
	for {
		admitted := p.admitted.Load()
		limit := uint64(p.core.Settings()[setting.QueueLimit])
		if admitted >= p.cachedDequeueCount.Load()+limit {
			if admitted&closedBit != 0 {
				return 0
			}
			dequeueCount := p.sumDequeueCounts()
			p.cachedDequeueCount.Store(dequeueCount)
			if admitted >= dequeueCount+limit+extraCapacity {
				return 0
			}
		}
		if p.admitted.CompareAndSwap(admitted, admitted+1) {
			return admitted + 1
		}
		spinFor(casBackoff)
	}
}

func (p *Pool) reject(err error) error {
	p.rejected.Add(1)
	return err
}

// attachTicket adds to e what task timing and DropOldest need.
func (p *Pool) attachTicket(e entry, ticket uint64) entry {
	if t := p.timing.Load(); t != nil && t.includesTicket(ticket) {
		e = t.instrument(e)
	}
	if p.core.Settings()[setting.WhenFull] == setting.FullDropOldest {
		j := e.toJob()
		j.ensureExtra().ticket = ticket
		e = jobEntry(j)
	}
	return e
}

func (p *Pool) enqueue(e entry, ticket uint64, r route) {
	settings := p.core.Settings()
	if p.timing.Load() != nil || settings[setting.WhenFull] == setting.FullDropOldest { // spares an empty task the call
		e = p.attachTicket(e, ticket)
	}
	if p.core.HasScarceThreads.IsSet() && r.cpu == sched.AnyCPU && r.priority == sched.Normal && p.getCurrentWorker() != nil {
		r.priority = sched.High // its submitter may be about to block on it, and older tasks could take the last threads
	}
	if r.cpu != sched.AnyCPU || p.core.NeedsReschedule.IsSet() && !p.prefersLazyWorker() {
		p.enqueueAndWake(e, ticket, r)
		return
	}
	perturb()
	queueIndex := p.core.SelectQueue(uint32(ticket), settings)
	if e.asJob() == nil && r.priority == sched.Normal { // spares an empty task the call
		p.getQueue(queueIndex, sched.Normal).push(e)
	} else {
		p.push(e, queueIndex, r.priority)
	}
	p.rescheduleIfNeeded()
}

// rescheduleIfNeeded follows every push that is made without the scheduler lock. The push and this
// read pair with the write of NeedsReschedule and the scan of the queues in Reschedule.
func (p *Pool) rescheduleIfNeeded() {
	if p.scheduler.lazy.mayBeOccupied.Load() || p.core.NeedsReschedule.IsSet() {
		p.wakeForPushedTask()
	}
}

func (p *Pool) wakeForPushedTask() {
	if p.scheduler.lazy.mayBeOccupied.Load() {
		w := p.takeLazyWorker()
		if w != nil {
			w.wakeLazily()
			return
		}
	}
	if p.core.NeedsReschedule.IsSet() {
		p.scheduler.lockAndReschedule()
	}
}

func (p *Pool) prefersLazyWorker() bool {
	return p.scheduler.lazy.mayBeOccupied.Load() && p.getCurrentWorker() == nil
}

// enqueueAndWake chooses the worker first and the queue second, so that no steal is needed.
func (p *Pool) enqueueAndWake(e entry, ticket uint64, r route) {
	submitter, submitterCPU := p.getCurrentWorker(), sched.AnyCPU
	if submitter != nil {
		submitter.lockScheduler()
	} else {
		p.scheduler.lock()
	}
	defer p.scheduler.unlock()
	if submitter != nil && submitter.State == sched.Running && r.priority == sched.Normal {
		submitterCPU = submitter.Home()
	}
	p.placeAndWake(e, ticket, r, submitterCPU)
}

// placeAndWake is called with the scheduler lock held.
func (p *Pool) placeAndWake(e entry, ticket uint64, r route, submitterCPU int) {
	placement := p.core.Place(uint32(ticket), r.cpu, submitterCPU)
	p.push(e, placement.Queue, r.priority)
	p.core.WakeFor(placement)
}
