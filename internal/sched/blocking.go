package sched

import (
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
)

// BlockKind is how the scheduler learned that a worker blocks.
type BlockKind uint8

// The kinds of block.
const (
	DetectedBlock BlockKind = iota // the block detector found it asleep
	DeclaredBlock                  // its task said so
	// JoinBlock is a wait for another task. It always releases the permit, which that task may
	// need, and is too frequent to be recorded as an event.
	JoinBlock
)

// Block follows a running worker's declaration that it is about to block.
func (p *Pool[T]) Block(w *Worker[T], kind BlockKind) {
	p.markRunning(w)
	p.block(w, kind, p.driver.Now())
}

// Resume ends the block that w declared.
func (p *Pool[T]) Resume(w *Worker[T]) {
	p.markRunning(w)
	p.scheduler.Reschedule(AnyCPU)
}

func (p *Pool[T]) block(w *Worker[T], kind BlockKind, since time.Duration) {
	w.State, w.BlockKind, w.since = Blocked, kind, since
	if kind == DetectedBlock {
		p.setFlag(&w.SafePointRequested, true)
	}
	p.addBlockedCount(1)
	if p.releasesPermit(kind) {
		p.releaseToFiller(w)
	} else {
		p.blockedWithPermitCount++
	}
	p.trace(w, TraceBlock)
	p.scheduler.Reschedule(w.Home())
	lacksFiller := w.HasPermit || p.awaitingFiller.all.newest == w
	if lacksFiller && kind != JoinBlock {
		p.recordEvent(w, sample.EventBlocked)
	}
}

func (p *Pool[T]) addBlockedCount(delta int) {
	p.BlockedCount += delta
	p.setFlag(&p.HasScarceThreads, 2*p.BlockedCount >= p.getThreadLimit())
}

func (p *Pool[T]) releasesPermit(kind BlockKind) bool {
	fillers := p.Settings()[setting.Fillers]
	return kind == JoinBlock || fillers == setting.FillSensed || fillers == setting.FillDeclared && kind == DeclaredBlock
}

func (p *Pool[T]) releaseToFiller(w *Worker[T]) {
	p.releasePermit(w)
	p.awaitingFiller.push(w)
}

// assignFiller pairs a woken worker with the latest blocked worker that has no filler, by
// preference one on the same CPU.
func (p *Pool[T]) assignFiller(filler *Worker[T]) {
	blocked := p.awaitingFiller.popNewest(filler.Home())
	filler.IsFiller = true
	p.Counters.Fillers++
	if blocked.BlockKind != JoinBlock {
		p.driver.RecordEvent(blocked.Owner, sample.EventFiller, filler.ID, p.driver.Now()-blocked.since)
	}
}

// markRunning makes a waking or blocked worker Running, and reports whether it was either. The
// caller must then reschedule.
func (p *Pool[T]) markRunning(w *Worker[T]) (changed bool) {
	switch w.State {
	case Waking:
		p.wakingCount--
		w.State = Running
	case Blocked:
		p.unblock(w)
	default:
		return false
	}
	return true
}

// unblock takes a permit even above the limit: w may hold a lock, so it cannot be made to wait.
func (p *Pool[T]) unblock(w *Worker[T]) {
	w.State = Running
	p.setFlag(&w.SafePointRequested, w == p.scheduler.rebalanceExempt)
	p.addBlockedCount(-1)
	if w.HasPermit {
		p.blockedWithPermitCount--
	} else {
		p.awaitingFiller.remove(w)
		p.acquirePermit(w)
	}
	if w.BlockKind != JoinBlock {
		p.driver.RecordEvent(w.Owner, sample.EventResumed, sample.Unknown, p.driver.Now()-w.since)
	}
	p.trace(w, TraceResume)
}
