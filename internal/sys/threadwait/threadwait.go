// Package threadwait infers what a sleeping Linux thread waits for from its system call.
package threadwait

import "github.com/tpviz/tpviz/internal/sample"

// Wait describes one sleeping thread.
type Wait struct {
	Class      Class
	Reason     sample.WaitReason
	Target     string // a peer's address or a path; empty if unknown
	HasTimeout bool

	LockAddress uint64 // for sample.WaitLock on a futex
	OwnerTID    int    // of that lock, in the target's PID namespace; 0 if unknown
}

// Class says what the system call alone proves about the thread.
type Class uint8

// The classes.
const (
	Ambiguous Class = iota // a sleep or a condition variable, where both idle and busy threads wait
	Polling                // waiting for any of several events, or for a signal
	Accepting              // waiting for a connection, so idle
	Blocked                // waiting for a lock, a file or a downstream peer
)

// Descriptor describes an open file of the target.
type Descriptor struct {
	Kind DescriptorKind
	Name string // a path, or the address of a peer
}

// DescriptorKind is the type of a Descriptor.
type DescriptorKind uint8

// The kinds of descriptor.
const (
	Other DescriptorKind = iota // a pipe, a terminal, an event counter or a socket pair
	File                        // a named FIFO too
	Listener
	Inbound       // a connection that the process accepted
	Outbound      // a connection that it opened
	UnknownSocket // not found in the socket table
)

// Process gives access to the arguments of a thread's system call.
type Process interface {
	ReadMemory(address uint64, buffer []byte) error
	DescribeFD(fd int) Descriptor
}
