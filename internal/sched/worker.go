package sched

import (
	"slices"
	"sync/atomic"
	"time"
)

// State is a worker's state.
type State uint8

// The states.
const (
	Parked     State = iota // has no task and no permit
	Waking                  // has a permit, and has yet to search for a task
	Running                 // has a permit
	Blocked                 // in a task; keeps its permit only if the fillers setting says so
	Paused                  // in a task, at a checkpoint, waiting for a permit
	Terminated              // retired, or killed by its task
)

// Worker is the scheduler's record of one worker. The driver embeds it in Owner, and only reads it.
type Worker[T any] struct {
	Owner T
	ID    int

	// SafePointRequested makes this worker call SafePoint after its task, and Checkpoint within it.
	// It is set during a DetectedBlock, and by MigrateToTask.
	SafePointRequested Flag
	home               int32

	State     State
	BlockKind BlockKind     // of its latest block
	HasPermit bool          // it counts against the active limit
	IsFiller  bool          // it was woken in place of a blocked worker, and has not parked since
	since     time.Duration // when it parked or blocked; under a shared limit, also when it was woken
	pool      *Pool[T]
	links     [listKindCount]listLinks[T]
}

// NewWorker returns the record of a parked worker.
func NewWorker[T any](id, home int) Worker[T] { return Worker[T]{ID: id, home: int32(home)} }

// Home returns the worker's CPU. It is safe for concurrent use.
func (w *Worker[T]) Home() int { return int(atomic.LoadInt32(&w.home)) }

// IsDetectedBlocked reports whether w is blocked without having declared it.
func (w *Worker[T]) IsDetectedBlocked() bool {
	return w.State == Blocked && w.BlockKind == DetectedBlock
}

// Remove deletes the first occurrence of element from list, if there is one.
func Remove[E comparable](list []E, element E) []E {
	if i := slices.Index(list, element); i >= 0 {
		return slices.Delete(list, i, i+1)
	}
	return list
}
