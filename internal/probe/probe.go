// Package probe defines how a language runtime is observed from outside its process. Each
// subpackage detects one runtime and decodes its pools, workers and waits from the target's memory.
//
// A probe never writes to, signals or stops the target. The memory changes while it is read, so a
// probe validates every value, bounds every traversal, and reports sample.Unknown instead of a
// guess. Only names, counters and addresses of peers leave a probe.
package probe

import (
	"errors"
	"io"
	"time"
)

// ErrNotDetected is returned by a Detector for a target that does not host its runtime.
var ErrNotDetected = errors.New("runtime not detected")

// Detector returns a Probe for target, or ErrNotDetected. It detects the runtime from mappings and
// files where it can, so that a target with unreadable memory is still identified. Any other
// error, such as fs.ErrPermission, means that the target's mappings or files could not be read.
type Detector func(target Target) (Probe, error)

// Probe observes the runtime of one process. It is not safe for concurrent use.
type Probe interface {
	Runtime() Runtime

	// ReadSnapshot decodes the runtime's state. threads lists the process's living threads, and now
	// is the time on the source's clock. The result is valid until the next call.
	ReadSnapshot(threads []KernelThread, now time.Duration) *Snapshot
}

// Runtime identifies a language runtime.
type Runtime struct {
	Name    string // "jvm", "go", "node" or "python"
	Version string // such as "17.0.15"; empty if unknown
}

// Memory is the address space of a process.
type Memory interface {
	// ReadMemory fills buffer from address, or fails. An error that matches fs.ErrPermission means
	// that no address can be read.
	ReadMemory(address uint64, buffer []byte) error

	// ReadBatch performs reads in order, up to 1,024 in one system call, and sets Failed on each one
	// whose range is not mapped. It returns an error only if no address can be read.
	ReadBatch(reads []Read) error
}

// Read is one range of a batch.
type Read struct {
	Address uint64
	Buffer  []byte
	Failed  bool
}

// Target is a read-only view of one process. Paths are resolved in its mount namespace.
type Target interface {
	Memory

	// ListModules returns the mapped executable, then the mapped shared libraries.
	ListModules() ([]Module, error)

	// FindSymbols returns the run-time address and size of each of names that module defines. A
	// name such as "threadpool.c:cond" selects the static symbol of that source file. A name with
	// several definitions is omitted.
	FindSymbols(module Module, names ...string) (map[string]Symbol, error)

	// OpenModule opens the file that is mapped as module, even if it was deleted or replaced since.
	OpenModule(module Module) (File, error)

	// ReadArguments returns the command line.
	ReadArguments() ([]string, error)

	// LookupEnv returns one variable of the initial environment.
	LookupEnv(name string) (value string, found bool)

	// ReadMonotonicTime returns CLOCK_MONOTONIC in the process's time namespace.
	ReadMonotonicTime() (time.Duration, error)
}

// Module is a mapped ELF file.
type Module struct {
	Path  string
	Start uint64 // lowest mapped address
}

// Symbol is a variable or a function in a Module.
type Symbol struct{ Address, Size uint64 }

// File is an open Module.
type File interface {
	io.ReaderAt
	io.Closer
}

// KernelThread is the kernel's view of one thread.
type KernelThread struct {
	TID          int    // in tpviz's PID namespace
	NamespaceTID int    // in the target's PID namespace, as the runtime stores it
	Name         string // truncated to 15 bytes
	State        byte   // as ps shows it: R, S, D or T
	Unchanged    bool   // it has not run since the previous snapshot
	Futex        uint64 // address that it waits on; 0 if none or unknown
	FutexTimed   bool   // that wait has a timeout
	StackPointer uint64 // while it waits in a system call; 0 if unknown
	IsMain       bool   // its TID is the process's PID
}
