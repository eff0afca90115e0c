package pool

import (
	"context"
	"time"

	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/internal/timerheap"
)

// triggerWait is an accepted job that is not queued yet. The scheduler lock guards it until it has ended.
type triggerWait struct {
	job     *job
	route   route
	trigger trigger // nil for a delay
	delay   time.Duration
	timer   timerheap.Timer[*triggerWait] // of a delay

	index       int // in Pool.awaiting
	hasEnded    bool
	ticket      uint64
	stopTrigger func()      // nil for a delay
	stopContext func() bool // nil if the context cannot end
}

func (p *Pool) awaitTrigger(j *job, r route) error {
	wait := j.extra.wait
	p.scheduler.lock()
	defer p.scheduler.unlock()
	if p.isClosed() {
		return p.reject(ErrClosed)
	}
	wait.route, wait.index = r, len(p.awaiting)
	p.awaiting = append(p.awaiting, wait)
	if wait.trigger == nil {
		p.startDelay(wait)
	} else {
		wait.stopTrigger = wait.trigger(func(err error) { p.fireTrigger(wait, err) })
	}
	if j.ctx.Done() != nil {
		wait.stopContext = context.AfterFunc(j.ctx, func() { p.fireTrigger(wait, j.ctx.Err()) })
	}
	return nil
}

// fireTrigger ends a wait, unless it has ended: its job is queued, or cancelled with err. Either an
// external worker or the job's ticket keeps the pool from stopping meanwhile.
func (p *Pool) fireTrigger(wait *triggerWait, err error) {
	var external *worker
	if err != nil {
		external = p.registerExternal()
		defer p.deregisterExternal(external)
	}
	p.scheduler.lock()
	isFirst := !wait.hasEnded
	if isFirst {
		p.endWait(wait, err)
	}
	p.scheduler.unlock()
	if isFirst {
		p.releaseJob(wait, external, err)
	}
}

// endWait is called with the scheduler lock held. releaseJob must follow without it.
func (p *Pool) endWait(wait *triggerWait, err error) {
	lastIndex := len(p.awaiting) - 1
	last := p.awaiting[lastIndex]
	p.awaiting[wait.index], last.index = last, wait.index
	p.awaiting[lastIndex], p.awaiting = nil, p.awaiting[:lastIndex]
	wait.hasEnded = true
	p.stopDelay(wait)
	if err != nil {
		p.totals.submitted++
		return
	}
	if p.core.Settings()[setting.Growth] == setting.GrowQueueFull {
		p.core.GrowForOverflow(p.countAdmitted())
	}
	wait.ticket = p.admitted.Add(1) &^ closedBit
}

// releaseJob queues the job of a wait that has ended, or cancels it on external if err is not nil.
func (p *Pool) releaseJob(wait *triggerWait, external *worker, err error) {
	if wait.stopContext != nil {
		wait.stopContext()
	}
	if wait.stopTrigger != nil {
		wait.stopTrigger()
	}
	if owner, isWaitable := wait.job.owner.(waitableOwner); isWaitable {
		defer owner.onTriggered(wait.job)
	}
	if err != nil {
		external.cancel(jobEntry(wait.job), err)
		return
	}
	p.enqueue(jobEntry(wait.job), wait.ticket, wait.route)
}
