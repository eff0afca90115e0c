// Package hotspot decodes the memory of a running 64-bit little-endian HotSpot VM: its options,
// threads, monitors, performance counters, and the classes and objects in its heap. It takes the
// offsets from the tables that libjvm.so exports, so it needs no debug information.
//
// A method that reads memory records its error in the VM and returns a zero value. Call such
// methods inside ReadNative or ReadHeap, which return that error.
package hotspot

import (
	"errors"
	"fmt"

	"github.com/tpviz/tpviz/internal/probe"
)

const minMajorVersion = 17

// ErrStarting is returned by Open until the VM has created its first thread.
var ErrStarting = errors.New("the JVM is starting")

// VM is one HotSpot VM. It is not safe for concurrent use.
type VM struct {
	reader
	Version string // such as "17.0.15"
	Options Options

	// HeapErr says why ReadHeap cannot be used with this VM.
	HeapErr error

	layout     layout
	heap       heap
	classes    map[uint64]*Class // by the address of the Klass
	counters   *counterIndex
	prefetched prefetchCache
}

// Open locates the structures of the VM in module, which is libjvm.so. With an error, the result
// has only its Version, if that could be read.
func Open(target probe.Target, module probe.Module) (*VM, error) {
	vm := &VM{memory: target, classes: map[uint64]*Class{}}
	vm.prefetched.objects = map[uint64][]byte{}
	names := []string{structsSymbol, structStrideSymbol, typesSymbol, typeStrideSymbol}
	symbols, err := target.FindSymbols(module, names...)
	if err != nil {
		return vm, err
	}
	if len(symbols) < len(names) {
		return vm, fmt.Errorf("unsupported JVM: libjvm.so does not export %s, so it is not HotSpot", structsSymbol)
	}
	structs := readVMStructs(&vm.reader, symbols)
	readVersionPart := func(name string) uint64 {
		return vm.readUint(structs["Abstract_VM_Version::_vm_"+name+"_version"], 4)
	}
	if err := vm.takeError(); err != nil {
		return vm, fmt.Errorf("read the JVM's type tables: %w", err)
	}
	major, minor, security := readVersionPart("major"), readVersionPart("minor"), readVersionPart("security")
	if vm.takeError() == nil && major > 0 {
		vm.Version = fmt.Sprintf("%d.%d.%d", major, minor, security)
	}
	if major < minMajorVersion {
		return vm, fmt.Errorf("unsupported JVM: its version is older than %d", minMajorVersion)
	}
	vm.layout, err = structs.resolveLayout()
	if err != nil {
		return vm, fmt.Errorf("unsupported JVM %s: %w", vm.Version, err)
	}
	// Options and the heap's encoding are final once java.lang.Thread is loaded and has an instance.
	if vm.readWord(vm.layout.threadClass) == 0 || len(vm.ListThreads(nil)) < 2 {
		return vm, errors.Join(ErrStarting, vm.takeError())
	}
	vm.Options = vm.readOptions()
	vm.heap = vm.readHeapEncoding()
	if err := vm.takeError(); err != nil {
		return vm, fmt.Errorf("read the JVM's options: %w", err)
	}
	vm.HeapErr = vm.checkHeapSupport()
	return vm, nil
}

func (vm *VM) checkHeapSupport() error {
	switch vm.Options.Collector {
	case CollectorZ, CollectorShenandoah:
		return fmt.Errorf("executors and java.util.concurrent locks cannot be read under -XX:+Use%sGC, which moves objects while the application runs; G1, Parallel and Serial are supported", vm.Options.Collector)
	case CollectorUnknown:
		return errors.New("executors and java.util.concurrent locks cannot be read under an unknown garbage collector; G1, Parallel and Serial are supported")
	}
	return vm.ReadNative(func() {
		class := vm.loadClass(vm.readWord(vm.layout.threadClass), 0)
		if _, hasName := class.findField(vm, "name"); !hasName || !class.Is("java/lang/Thread") {
			vm.err = fmt.Errorf("unsupported JVM %s: its classes have an unknown layout", vm.Version)
		}
	})
}

// ReadNative calls read, which may use anything but objects, and returns its first error.
func (vm *VM) ReadNative(read func()) error {
	read()
	return vm.takeError()
}
