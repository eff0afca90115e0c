// Package clock is the simulator's event loop: simulated time advances from one timer to the next.
package clock

import (
	"math"
	"time"
)

// Never is the time of a timer that is not set.
const Never = time.Duration(math.MaxInt64)

// Timer identifies one timer of a Clock.
type Timer int32

const noTimer Timer = -1

// Clock fires timers in time order and breaks ties deterministically.
//
// The timers are the leaves of a tournament tree. Unlike a heap, it updates a timer without data-dependent
// branches, and that operation dominates a simulation.
type Clock struct {
	now       time.Duration
	tree      []entry // tree[1] is the earliest; the second half holds the timers
	callbacks []func()
	free      []Timer
	firing    Timer // still in the tree, since its function usually sets it again
}

type entry struct {
	deadline time.Duration
	timer    Timer
}

// New returns a clock at time 0.
func New() *Clock {
	return &Clock{tree: []entry{{deadline: Never}, {deadline: Never}}, firing: noTimer}
}

// Now returns the simulated time.
func (c *Clock) Now() time.Duration { return c.now }

// NewTimer returns a timer that is not set.
func (c *Clock) NewTimer(callback func()) Timer {
	if last := len(c.free) - 1; last >= 0 {
		t := c.free[last]
		c.free, c.callbacks[t] = c.free[:last], callback
		return t
	}
	if len(c.callbacks) == len(c.tree)/2 {
		c.grow()
	}
	c.callbacks = append(c.callbacks, callback)
	return Timer(len(c.callbacks) - 1)
}

func (c *Clock) grow() {
	old := c.tree
	c.tree = make([]entry, 2*len(old))
	for i := range c.tree {
		c.tree[i].deadline = Never
	}
	copy(c.tree[len(old):], old[len(old)/2:])
	for i := len(old) - 1; i > 0; i-- {
		c.tree[i] = c.tree[2*i]
		if c.tree[2*i+1].deadline < c.tree[i].deadline {
			c.tree[i] = c.tree[2*i+1]
		}
	}
}

// Release stops t and frees it for reuse.
func (c *Clock) Release(t Timer) {
	c.Set(t, Never)
	c.callbacks[t] = nil
	c.free = append(c.free, t)
}

// Set schedules t to fire once at deadline, or immediately if that has passed. A deadline of Never stops it.
func (c *Clock) Set(t Timer, deadline time.Duration) {
	if t == c.firing {
		c.firing = noTimer
	}
	tree := c.tree
	last := uint(len(tree) - 1) // a mask of all ones, which eliminates the bounds checks
	_ = tree[last]
	i := uint(len(tree)/2 + int(t))
	deadline = max(deadline, c.now)
	for i > 1 {
		sibling := tree[(i^1)&last]
		tree[i&last] = entry{deadline, t}
		if sibling.deadline <= deadline {
			t = sibling.timer
		}
		deadline = min(deadline, sibling.deadline)
		i >>= 1
	}
	tree[1] = entry{deadline, t}
}

// Fire fires the earliest timer if its deadline is at most until. Otherwise time does not advance.
func (c *Clock) Fire(until time.Duration) (fired bool) {
	next := c.tree[1]
	if next.deadline > until || next.deadline == Never {
		return false
	}
	c.now, c.firing = next.deadline, next.timer
	c.callbacks[next.timer]()
	if c.firing != noTimer {
		c.Set(c.firing, Never)
	}
	return true
}

// Skip advances the time to to. No timer may be due earlier.
func (c *Clock) Skip(to time.Duration) { c.now = max(c.now, to) }
