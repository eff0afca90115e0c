package pool

import (
	"context"
	"unsafe"
)

// entry is a queued task in one word, so that eight share a cache line: a func() or a job.
// Both are pointers to at least four aligned bytes, which leaves the two low bits for tags; a
// tagged pointer still points into its object, as the garbage collector requires.
type entry struct{ word unsafe.Pointer }

const (
	jobTag = 1
	lapTag = 2 // only while in a ring
)

func funcEntry(fn func()) entry { return entry{*(*unsafe.Pointer)(unsafe.Pointer(&fn))} }
func jobEntry(j *job) entry     { return entry{unsafe.Add(unsafe.Pointer(j), jobTag)} }

// asJob returns nil for a func().
func (e entry) asJob() *job {
	if uintptr(e.word)&jobTag == 0 {
		return nil
	}
	return (*job)(unsafe.Add(e.word, -jobTag))
}

func (e entry) asFunc() func() { return *(*func())(unsafe.Pointer(&e.word)) }

// toJob wraps a func() that needs a job's fields.
func (e entry) toJob() *job {
	if j := e.asJob(); j != nil {
		return j
	}
	return &job{ctx: context.Background(), fn: func(*Task) error { e.asFunc()(); return nil }}
}
