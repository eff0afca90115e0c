package scenarios

import (
	"iter"
	"time"
)

// OpKind is what a step does.
//
// Between OpLock and OpUnlock come only OpCPU (without checkpoints), OpBlock, OpWait and OpTouch.
// A child's steps are only those, locks, resources, and for an inner node of a tree OpFork. So only a task
// that arrived ever meets OpAsync, OpOffload, OpHandOff or OpCrash, and then it holds no lock.
type OpKind uint8

// The kinds of step, with the fields of Op that each uses.
const (
	// OpCPU does Time of CPU work. If Checkpoint is above 0, the task offers a safe point after
	// each such amount of it.
	OpCPU OpKind = iota
	// OpBlock sleeps for Time without telling the pool.
	OpBlock
	// OpWait sleeps for Time as declared blocking.
	OpWait
	// OpAsync ends this piece of the task and frees its worker. After Time the rest of the
	// cursor is queued as a new piece, in the same pool with the same priority. A resumed piece
	// ignores the queue limit.
	OpAsync
	// OpLock takes Scenario.Locks[Lock], and waits for it according to LockWaitMode.
	OpLock
	// OpUnlock releases Scenario.Locks[Lock].
	OpUnlock
	// OpFork queues Width children, Child(0) onwards, on the task's own queue and waits for all
	// of them. With Help it runs its own descendants meanwhile. Without, it sleeps and does not
	// tell the pool, as when it blocks on a future. A child that finds the queue full runs in its parent.
	OpFork
	// OpOffload ends this piece of the task and frees its worker. Child(0) is queued in
	// Scenario.Pools[Pool], and when that ends the task resumes as after OpAsync. The child
	// ignores the queue limit.
	OpOffload
	// OpHandOff queues Child(0) in Scenario.Pools[Pool], which may be the task's own, and sleeps
	// until it ends without telling the pool. The child ignores the queue limit.
	OpHandOff
	// OpTouch visits each cache line in the first Bytes of a working set. Each CPU has one; a task
	// uses that of the CPU it was submitted to, or without one that of the CPU it runs on.
	OpTouch
	// OpCrash kills the worker. The task ends there, as failed.
	OpCrash
	// OpAcquire takes a permit of Scenario.Resources[Resource], and sleeps until one is granted
	// without telling the pool. A task keeps its permits while it has no worker.
	OpAcquire
	// OpRelease returns a permit of Scenario.Resources[Resource].
	OpRelease
)

// LockWaitMode is how a task waits for a lock that is taken.
type LockWaitMode uint8

// The ways to wait for a lock.
const (
	LockSleep        LockWaitMode = iota // in the kernel, without telling the pool
	LockSpin                             // in a tight loop, which takes its full share of the core
	LockSpinWithHint                     // in a loop with the CPU's spin hint, which yields to the sibling
)

// Step is the part of an operation that is the same for every task.
type Step struct {
	Kind         OpKind
	LockWaitMode LockWaitMode
	Help         bool
	Checkpoint   time.Duration
	Lock         int
	Resource     int
	Pool         int
	Width        int
	Bytes        int64

	time          Distribution
	chance        float64 // that the step is taken; 0 for always
	depth         int     // levels of forking
	body          *Step   // steps of a fork's leaves, or of the child in another pool
	next          *Step
	nextIfSkipped *Step // the successor if the step is not taken
	enclosing     *Step // the innermost OpAcquire of the same task that holds a permit before this step
}

// Op is a task's next operation.
type Op struct {
	*Step
	Time time.Duration // drawn for this task

	random         Random
	remainingDepth int // fork levels, including this one
}

// Cursor iterates over the remaining operations of one task without allocating. Copy it to resume the
// task on another worker. The zero Cursor has no operations.
type Cursor struct {
	step           *Step
	random         Random
	remainingDepth int // above 0 in an inner node of a tree, which only forks again
}

// Next returns the next operation, or false at the end of the task.
func (c *Cursor) Next() (Op, bool) {
	step := c.step
	if c.remainingDepth > 0 {
		op := Op{Step: step, random: c.random, remainingDepth: c.remainingDepth}
		*c = Cursor{}
		return op, true
	}
	for step != nil && step.chance > 0 && c.random.drawUniform() >= step.chance {
		step = step.nextIfSkipped
	}
	if step == nil {
		c.step = nil
		return Op{}, false
	}
	c.step = step.next
	if step.depth > 0 {
		return Op{Step: step, random: Random(c.random.next()), remainingDepth: step.depth}, true
	}
	return Op{Step: step, Time: step.time.Draw(&c.random)}, true
}

// Abort ends the task early, and yields the index of the resource of each permit that it holds. The
// task must have executed every operation that Next returned.
func (c *Cursor) Abort() iter.Seq[int] {
	var held *Step
	if c.step != nil && c.remainingDepth == 0 {
		held = c.step.enclosing
	}
	*c = Cursor{}
	return func(yield func(int) bool) {
		for held != nil && yield(held.Resource) {
			held = held.enclosing
		}
	}
}

// Split returns a generator that is independent of the task's own draws.
func (c Cursor) Split() Random { return c.random.Split(1) }

// Child returns the ith child of an OpFork, or with 0 that of an OpOffload or OpHandOff.
func (op Op) Child(i int) Cursor {
	random := op.random.Split(uint64(i))
	if op.remainingDepth > 1 {
		return Cursor{step: op.Step, random: random, remainingDepth: op.remainingDepth - 1}
	}
	return Cursor{step: op.body, random: random}
}

// WorkingSet returns the most bytes that any OpTouch of the scenario visits.
func (s *Scenario) WorkingSet() int64 {
	var maxBytes int64
	for _, load := range s.Loads {
		maxBytes = max(maxBytes, load.firstStep.getMaxTouchedBytes())
	}
	return maxBytes
}

func (s *Step) getMaxTouchedBytes() int64 {
	var maxBytes int64
	for ; s != nil; s = s.next {
		maxBytes = max(maxBytes, s.Bytes, s.body.getMaxTouchedBytes())
	}
	return maxBytes
}
