package pool

import (
	"sync/atomic"
	"unsafe"

	"github.com/tpviz/tpviz/internal/sched"
)

// queue is an unbounded first-in first-out queue for many producers and consumers, made of rings.
// When a ring fills up it is sealed and a larger one follows, so a steady load allocates nothing.
//
// Positions increase by two and continue from ring to ring. That leaves the low bit to mark
// a sealed tail, and lets positions wrap around.
type queue struct {
	producerRing, consumerRing atomic.Pointer[ring]
	requeueCount               atomic.Uint64
}

// A producer claims a position whose slot is nil, then fills it. A consumer claims a position whose
// slot is filled, then clears it. Every other lap's entries carry lapTag, so that one not yet
// cleared is not mistaken for the next.
type ring struct {
	slots      []unsafe.Pointer
	next       atomic.Pointer[ring] // set only once the tail is sealed
	_          sched.CacheLinePad
	tail       atomic.Uint64
	cachedHead atomic.Uint64 // an earlier head, which spares producers the consumers' cache line
	_          sched.CacheLinePad
	head       atomic.Uint64
	_          sched.CacheLinePad
}

const (
	positionStep = 2
	sealedBit    = 1

	initialRingSize = 4
	maxIdleRingSize = 4096 // the largest ring that an idle pool keeps
)

func (q *queue) init(position uint64) {
	r := newRing(initialRingSize, position)
	q.producerRing.Store(r)
	q.consumerRing.Store(r)
}

func newRing(size int, start uint64) *ring {
	r := &ring{slots: make([]unsafe.Pointer, size)}
	r.head.Store(start)
	r.cachedHead.Store(start)
	r.tail.Store(start)
	return r
}

func (r *ring) getSlot(position uint64) (slot *unsafe.Pointer, lap uintptr) {
	index, size := position/positionStep, uint64(len(r.slots))
	if index&size != 0 {
		lap = lapTag
	}
	return &r.slots[index&(size-1)], lap
}

func ringDistance(head, tail uint64) int { return int(int64(tail-head) / positionStep) }

func (q *queue) push(e entry) {
	for {
		r := q.producerRing.Load()
		tail := r.tail.Load()
		slot, lap := r.getSlot(tail)
		switch {
		case tail&sealedBit == 0 && r.hasCapacity(tail) && atomic.LoadPointer(slot) == nil:
			if r.tail.CompareAndSwap(tail, tail+positionStep) {
				storeRelease(slot, unsafe.Add(e.word, lap))
				return
			}
		case r.tail.Load() == tail:
			// A ring that is far from full waits on a slow consumer, and need not grow.
			size := len(r.slots)
			if ringDistance(r.head.Load(), tail) >= size/2 {
				size *= 2
			}
			q.replaceRing(r, size)
		}
	}
}

func (r *ring) hasCapacity(tail uint64) bool {
	if ringDistance(r.cachedHead.Load(), tail) < len(r.slots) {
		return true
	}
	head := r.head.Load()
	r.cachedHead.Store(head)
	return ringDistance(head, tail) < len(r.slots)
}

// replaceRing seals r and sends producers to its successor. Any thread may finish another's attempt.
func (q *queue) replaceRing(r *ring, size int) {
	end := r.tail.Or(sealedBit) &^ sealedBit
	if r.next.Load() == nil {
		r.next.CompareAndSwap(nil, newRing(size, end))
	}
	q.producerRing.CompareAndSwap(r, r.next.Load())
}

// readFront returns the oldest entry, and dequeues it if remove is set. A position that is claimed but not yet
// filled hides those behind it: see PROTOCOL.md.
func (q *queue) readFront(remove bool) (e entry, found bool) {
	for {
		r := q.consumerRing.Load()
		head := r.head.Load()
		slot, lap := r.getSlot(head)
		word := atomic.LoadPointer(slot)
		switch {
		case word != nil && uintptr(word)&lapTag == lap:
			if remove {
				if !r.head.CompareAndSwap(head, head+positionStep) {
					spinFor(casBackoff)
					continue
				}
				clearRelaxed(slot)
			}
			return entry{unsafe.Add(word, -int(lap))}, true
		case r.head.Load() == head:
			next := r.next.Load()
			if next == nil || r.tail.Load() != head+sealedBit {
				return e, false
			}
			q.consumerRing.CompareAndSwap(r, next)
		}
	}
}

func (q *queue) pop() (e entry, found bool)  { return q.readFront(true) }
func (q *queue) peek() (e entry, found bool) { return q.readFront(false) }

// containsFunc reports whether a queued entry satisfies predicate. It does not own the entries, so
// it can also pass predicate one that has just been popped.
func (q *queue) containsFunc(predicate func(entry) bool) bool {
	for r := q.consumerRing.Load(); r != nil; r = r.next.Load() {
		head := r.head.Load()
		for i := range min(ringDistance(head, r.tail.Load()), len(r.slots)) {
			slot, _ := r.getSlot(head + uint64(i)*positionStep)
			word := atomic.LoadPointer(slot)
			if word != nil && predicate(entry{unsafe.Add(word, -int(uintptr(word)&lapTag))}) {
				return true
			}
		}
	}
	return false
}

// requeue pushes an entry that was popped, as if it had never left.
func (q *queue) requeue(e entry) {
	q.requeueCount.Add(1)
	q.push(e)
}

// dequeueCount counts the entries ever popped and not requeued.
func (q *queue) dequeueCount() uint64 {
	for {
		requeued := q.requeueCount.Load()
		if popped := q.consumerRing.Load().head.Load() / positionStep; q.requeueCount.Load() == requeued {
			return popped - requeued
		}
	}
}

func (q *queue) depth() int {
	head := q.consumerRing.Load().head.Load()
	return max(0, ringDistance(head, q.producerRing.Load().tail.Load()))
}

// shrink releases the ring that a burst has allocated.
func (q *queue) shrink() {
	if r := q.producerRing.Load(); len(r.slots) > maxIdleRingSize && q.depth() == 0 {
		q.replaceRing(r, maxIdleRingSize)
		q.peek()
	}
}
