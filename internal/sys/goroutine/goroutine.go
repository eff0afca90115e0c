// Package goroutine is the pool's only access to the runtime's internals. It parks goroutines,
// identifies the calling one, and tells whether another one is blocked.
//
// The runtime has no API for the last two, short of a stack dump that stops the world. So on amd64 and
// arm64 this package reads, and never writes, three fields of the runtime's goroutine descriptor.
// It finds them by experiment on first use. If that fails, every Status is Unknown.
package goroutine

import (
	"fmt"
	"iter"
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"
)

// Key identifies a goroutine until it exits. The zero Key identifies none.
type Key uintptr

// CurrentKey returns the calling goroutine's Key.
func CurrentKey() Key {
	if descriptor := getDescriptor(); descriptor != nil {
		return Key(uintptr(descriptor))
	}
	return Key(parseCurrentID())
}

// Handle refers to one goroutine, until that exits. Any goroutine may use it.
type Handle struct {
	ID     int64 // as in a stack dump
	fields *fields
}

// fields mirrors a run of the fields of runtime.g.
type fields struct {
	status     atomic.Uint32
	_          uint32
	id         int64
	_          uintptr
	_          int64
	waitReason uint8 // written before status becomes statusWaiting
}

// The values of fields.status and fields.waitReason in Go 1.27's runtime2.go.
const (
	statusRunnable, statusRunning, statusSyscall, statusWaiting, statusLeaked = 1, 2, 3, 4, 10
	statusScanBit                                                             = 0x1000

	reasonIOWait, reasonSemaphore, reasonCoroutine = 2, 13, 38
	reasonSleep, reasonWaitGroup                   = 14, 25 // between them: channels, select and package sync
	reasonMutex                                    = 22     // then the two of RWMutex
	reasonSynctestReceive, reasonSynctestWaitGroup = 42, 45
)

// layout is the result of measureLayout. Its zero value means that the fields were not found.
type layout struct {
	offset          uintptr // of fields in runtime.g
	coroutineReason uint8
}

var getLayout = sync.OnceValue(func() layout {
	result := make(chan layout)
	go func() { result <- measureLayout() }() // iter.Pull needs a goroutine that is not locked to a thread
	return <-result
})

// measureLayout searches the caller's descriptor for its ID, and then checks the status that
// precedes it, both while running and while suspended in a coroutine.
func measureLayout() (result layout) {
	const maxOffset = 256 // runtime.g is larger than this plus fields
	descriptor, id := getDescriptor(), parseCurrentID()
	for offset := uintptr(8); descriptor != nil && offset < maxOffset; offset += 8 {
		candidate := (*fields)(unsafe.Add(descriptor, offset))
		if candidate.id != id || candidate.loadStatus() != statusRunning {
			continue
		}
		next, stop := iter.Pull(func(func(struct{}) bool) {
			if candidate.loadStatus() == statusWaiting {
				result = layout{offset, candidate.waitReason}
			}
		})
		next()
		stop()
		break
	}
	return result
}

func (f *fields) loadStatus() uint32 { return f.status.Load() &^ statusScanBit }

func parseCurrentID() (id int64) {
	var header [32]byte
	_, _ = fmt.Sscanf(string(header[:runtime.Stack(header[:], false)]), "goroutine %d", &id)
	return id
}

// Current returns the calling goroutine's Handle.
func Current() Handle {
	offset := getLayout().offset
	if offset == 0 {
		return Handle{ID: parseCurrentID()}
	}
	f := (*fields)(unsafe.Add(getDescriptor(), offset))
	return Handle{ID: f.id, fields: f}
}

// Status is what a goroutine is doing.
type Status uint8

// The statuses.
const (
	Unknown   Status = iota // unreadable, or it waits for a coroutine or a runtime semaphore
	Runnable                // running, or waiting only for the scheduler or the garbage collector
	Waiting                 // on a channel, a lock, a timer or the network
	InSyscall               // or in a cgo call
)

// ReadStatus returns the goroutine's status at one instant.
func (h Handle) ReadStatus() Status {
	if h.fields == nil {
		return Unknown
	}
	switch h.fields.loadStatus() {
	case statusSyscall:
		return InSyscall
	case statusWaiting, statusLeaked:
		return classifyWait(h.fields.waitReason)
	}
	return Runnable
}

// IsInRunQueue reports whether the goroutine is known to wait for a P.
func (h Handle) IsInRunQueue() bool {
	return h.fields != nil && h.fields.loadStatus() == statusRunnable
}

// IsWaitingForMutex reports whether the goroutine is known to wait for a sync.Mutex or a sync.RWMutex.
func (h Handle) IsWaitingForMutex() bool {
	return h.ReadStatus() == Waiting && reasonMutex <= h.fields.waitReason && h.fields.waitReason < reasonWaitGroup
}

func classifyWait(reason uint8) Status {
	switch coroutineReason := getLayout().coroutineReason; {
	case reason == coroutineReason:
		return Unknown
	case coroutineReason != reasonCoroutine: // this release numbers the reasons differently
		return Waiting
	case reason == reasonSemaphore:
		return Unknown
	case reason == reasonIOWait, reasonSleep <= reason && reason <= reasonWaitGroup,
		reasonSynctestReceive <= reason && reason <= reasonSynctestWaitGroup:
		return Waiting
	}
	return Runnable
}
