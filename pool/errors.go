package pool

import (
	"errors"
	"fmt"
	"log"
	"runtime/debug"
)

// The errors for a task that was rejected.
var (
	ErrClosed = errors.New("pool: shut down")
	ErrFull   = errors.New("pool: the queue is full")
)

// The errors for an accepted task that did not run.
var (
	ErrCancelled = errors.New("pool: cancelled")
	ErrDropped   = errors.New("pool: dropped from a full queue")
)

// ErrGoexit is the Value of a PanicError for a task that called runtime.Goexit.
var ErrGoexit = errors.New("the task called runtime.Goexit")

var (
	errNilTask = errors.New("pool: the task is nil")
	errTooDeep = fmt.Errorf("pool: tasks are nested more than %d deep", maxNestingDepth)
)

// PanicError is the result of a task that panicked or ended its goroutine.
type PanicError struct {
	Value any // as passed to panic
	Stack []byte
}

func (e *PanicError) Error() string { return fmt.Sprintf("pool: task panicked: %v", e.Value) }

// Unwrap returns Value if that is an error.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}

// reportPanic must be called while the task's frames are still on the stack.
func (p *Pool) reportPanic(recovered any) error {
	if recovered == nil {
		recovered = ErrGoexit
	}
	err := &PanicError{Value: recovered, Stack: debug.Stack()}
	if p.onPanic != nil {
		p.onPanic(err)
	} else {
		log.Printf("%v\n%s", err, err.Stack)
	}
	return err
}
