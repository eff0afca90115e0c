package scenarios

import (
	"math"
	"slices"
	"time"

	"github.com/tpviz/tpviz/internal/units"
)

// stepKeys name the kinds of step. Each stepContext allows a prefix of them.
var stepKeys = []string{"cpu", "block", "wait", "touch", "lock", "acquire", "async", "fork", "offload", "hand-off", "crash"}

// stepContext is the construct that encloses a list of steps. Its value is the number of stepKeys
// allowed there.
type stepContext int

const (
	underLock stepContext = 4
	inChild   stepContext = 6
	inTask    stepContext = 11
)

// stepOptions are the optional keys of each kind of step, besides chance.
var stepOptions = map[string][]string{
	"cpu":      {"checkpoint"},
	"lock":     {"steps", "waiting"},
	"acquire":  {"steps"},
	"fork":     {"steps", "depth", "join"},
	"offload":  {"steps"},
	"hand-off": {"steps"},
}

var optionKeys = []string{"steps", "checkpoint", "waiting", "depth", "join"}

// stepChain is a linked list of steps and their mean CPU time.
type stepChain struct {
	first, last  *Step
	lastWritten  *Step // first Step of the last entry in the file; a lock expands to several
	meanCPUNanos float64
}

func (r *resolver) readSteps(list *node, context stepContext) stepChain {
	var sequence stepChain
	survivalProbability := 1.0 // that no earlier crash step has ended the task
	for _, table := range r.readList(list, MaxSteps) {
		current := r.readStep(table, context)
		chance := r.readFraction(table.get("chance"), 1, 1)
		if r.err != nil || chance == 0 {
			continue
		}
		if chance < 1 {
			current.first.chance = chance
		}
		sequence.meanCPUNanos += survivalProbability * chance * current.meanCPUNanos
		if current.first.Kind == OpCrash {
			survivalProbability *= 1 - chance
		}
		if sequence.first == nil {
			sequence.first = current.first
		} else {
			sequence.link(current.first)
		}
		sequence.lastWritten, sequence.last = current.first, current.last
	}
	return sequence
}

// link appends next to the chain, on both the taken and the skipped path of its last entry.
func (c stepChain) link(next *Step) { c.last.next, c.lastWritten.nextIfSkipped = next, next }

// wrap returns the chain with first before it and last after it.
func (c stepChain) wrap(first, last *Step) stepChain {
	first.next = last
	if c.first != nil {
		first.next = c.first
		c.link(last)
	}
	return stepChain{first: first, last: last, meanCPUNanos: c.meanCPUNanos}
}

func (r *resolver) readStep(table *node, context stepContext) stepChain {
	r.checkTable(table, slices.Concat(stepKeys, optionKeys, []string{"chance"})...)
	n := r.requireOneOf(table, stepKeys...)
	if !slices.Contains(stepKeys[:context], n.key) {
		r.fail(n, "cannot be nested here; expected %s", joinAlternatives(stepKeys[:context]))
	}
	for _, key := range optionKeys {
		if !slices.Contains(stepOptions[n.key], key) {
			r.rejectKeys(table, "is not valid with "+n.key, key)
		}
	}
	step := &Step{enclosing: r.enclosingAcquire}
	result := stepChain{first: step, last: step}
	if r.err != nil {
		return result
	}
	switch n.key {
	case "cpu":
		step.Kind, step.time = OpCPU, r.readDistribution(n)
		step.Checkpoint = r.readDuration(table.get("checkpoint"), 0, time.Microsecond, MaxStepTime)
		result.meanCPUNanos = float64(step.time.Mean())
		if context == underLock {
			r.rejectKeys(table, "there is no safe point while a lock is held", "checkpoint")
		}
	case "block":
		step.Kind, step.time = OpBlock, r.readDistribution(n)
	case "wait":
		step.Kind, step.time = OpWait, r.readDistribution(n)
	case "async":
		step.Kind, step.time = OpAsync, r.readDistribution(n)
	case "touch":
		step.Kind, step.Bytes = OpTouch, r.readSize(n, MaxTouchedBytes)
		if total := step.Bytes * int64(len(r.CPUs)); total > MaxTouchedBytes {
			r.fail(n, "on %d CPUs this is %s in all, and the limit is %s", len(r.CPUs), units.FormatBytes(total), units.FormatBytes(MaxTouchedBytes))
		}
	case "lock":
		return r.readLockStep(table, n)
	case "acquire":
		return r.readAcquireStep(table, n, context)
	case "fork":
		result.meanCPUNanos = r.readForkStep(table, n, step)
	case "offload", "hand-off":
		body := r.readChildSteps(table)
		step.Kind, step.depth, step.body = OpOffload, 1, body.first
		step.Pool = r.readPoolReference(n)
		result.meanCPUNanos = body.meanCPUNanos
		if n.key == "hand-off" {
			step.Kind = OpHandOff
		}
	case "crash":
		step.Kind = OpCrash
		if !r.readBool(n) {
			r.failExpected(n, "true")
		}
	}
	return result
}

func (r *resolver) readLockStep(table, n *node) stepChain {
	name := r.readName(n, "")
	index := findNameIndex(r.Locks, name)
	if index < 0 {
		index = len(r.Locks)
		r.Locks = append(r.Locks, name)
	}
	if index == MaxLocks {
		r.fail(n, "the limit is %d locks", MaxLocks)
	}
	unlock := &Step{Kind: OpUnlock, Lock: index, enclosing: r.enclosingAcquire}
	lock := &Step{Kind: OpLock, Lock: index, enclosing: r.enclosingAcquire}
	lock.LockWaitMode = LockWaitMode(r.readChoice(table.get("waiting"), "sleep", "spin", "spin-hint"))
	return r.readSteps(r.requireKey(table, "steps"), underLock).wrap(lock, unlock)
}

func (r *resolver) readAcquireStep(table, n *node, context stepContext) stepChain {
	acquire := &Step{Kind: OpAcquire, Resource: r.readResourceReference(n), enclosing: r.enclosingAcquire}
	depth := 0
	for step := acquire; step != nil; step = step.enclosing {
		depth++
	}
	if depth > MaxAcquireDepth {
		r.fail(n, "the limit is %d nested acquire steps", MaxAcquireDepth)
	}
	r.enclosingAcquire = acquire
	body := r.readSteps(r.requireKey(table, "steps"), context)
	r.enclosingAcquire = acquire.enclosing
	return body.wrap(acquire, &Step{Kind: OpRelease, Resource: acquire.Resource, enclosing: acquire})
}

// readChildSteps reads the steps of a child task, which holds none of its parent's permits.
func (r *resolver) readChildSteps(table *node) stepChain {
	enclosing := r.enclosingAcquire
	r.enclosingAcquire = nil
	body := r.readSteps(r.requireKey(table, "steps"), inChild)
	r.enclosingAcquire = enclosing
	return body
}

// readForkStep initializes step as a fork, and returns the mean CPU nanoseconds of all its leaves.
func (r *resolver) readForkStep(table, n *node, step *Step) float64 {
	body := r.readChildSteps(table)
	step.Kind, step.body = OpFork, body.first
	step.Width = r.readScaledInteger(n, 0, MaxForkWidth)
	step.depth = r.readInteger(table.get("depth"), 1, 1, MaxForkDepth)
	step.Help = r.readChoice(table.get("join"), "help", "block") == 0
	leaves := math.Pow(float64(step.Width), float64(step.depth))
	if leaves > MaxForkLeaves {
		r.fail(n, "a width of %d to a depth of %d makes %.3g leaves, and the limit is %d", step.Width, step.depth, leaves, MaxForkLeaves)
	}
	return leaves * body.meanCPUNanos
}
