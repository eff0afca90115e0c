package hotspot

import "errors"

// ErrCollecting is returned by ReadHeap while a garbage collection moves objects.
var ErrCollecting = errors.New("a garbage collection is in progress")

// maxReadAttempts bounds the retries of ReadHeap.
const maxReadAttempts = 3

// Epoch identifies the interval between two garbage collections, in which no object moves. It is
// never 0.
type Epoch uint64

// heap holds what is needed to decode a reference.
type heap struct {
	address    uint64 // of the CollectedHeap
	start, end uint64

	oopBase, oopShift, klassBase, klassShift uint64

	epoch Epoch // as last read; 0 during a collection
}

func (vm *VM) readHeapEncoding() heap {
	address := vm.readWord(vm.layout.collectedHeap)
	start := vm.readWord(address + vm.layout.heapReserved)
	return heap{
		address:    address,
		start:      start,
		end:        start + wordBytes*vm.readWord(address+vm.layout.heapReserved+wordBytes),
		oopBase:    vm.readWord(vm.layout.oopBase),
		oopShift:   vm.readUint(vm.layout.oopShift, 4),
		klassBase:  vm.readWord(vm.layout.klassBase),
		klassShift: vm.readUint(vm.layout.klassShift, 4),
	}
}

// Epoch returns the epoch that the running ReadHeap assumes.
func (vm *VM) Epoch() Epoch { return vm.heap.epoch }

// RefreshEpoch reads the collector's state, so that the next ReadHeap starts from a current epoch.
func (vm *VM) RefreshEpoch() error {
	// The collector sets the flag, increments the count, moves objects and clears the flag. A new
	// count needs a second read of the flag, which may have been copied before it was set.
	first := min(vm.layout.heapIsCollecting, vm.layout.heapCollectionCount)
	length := int(max(vm.layout.heapIsCollecting+1, vm.layout.heapCollectionCount+4) - first)
	state := vm.readBytes(vm.heap.address+first, length)
	isCollecting := state[vm.layout.heapIsCollecting-first] != 0
	epoch := Epoch(vm.extractUint(state, vm.layout.heapCollectionCount-first, 4) + 1)
	if epoch != vm.heap.epoch && !isCollecting {
		isCollecting = vm.readUint(vm.heap.address+vm.layout.heapIsCollecting, 1) != 0
	}
	err := vm.takeError()
	if isCollecting || err != nil {
		epoch = 0
	}
	vm.heap.epoch = epoch
	return err
}

// ReadHeap calls read, and returns nil only if no read failed and no object moved meanwhile. It is
// the reader's side of a sequence lock: read can see garbage and be called again, so it must keep
// no result that is not tagged with its Epoch until ReadHeap returns nil.
func (vm *VM) ReadHeap(read func()) error {
	if vm.HeapErr != nil {
		return vm.HeapErr
	}
	for range maxReadAttempts {
		epoch := vm.heap.epoch
		if epoch == 0 {
			break
		}
		readCount := vm.readCount
		readErr := vm.ReadNative(read)
		if vm.readCount == readCount { // everything was prefetched, and checked then
			return readErr
		}
		if err := vm.RefreshEpoch(); err != nil {
			return err
		}
		if vm.heap.epoch == epoch {
			return readErr
		}
	}
	return ErrCollecting
}

// Reference remembers the address of an object until the next garbage collection.
type Reference struct {
	address uint64
	epoch   Epoch
	size    int
}

// GetAddress returns the address of the object, or 0 if it may have moved.
func (vm *VM) GetAddress(reference Reference) uint64 {
	if reference.epoch != vm.heap.epoch {
		return 0
	}
	return reference.address
}

// Reload reads the object again, and returns null if it may have moved.
func (vm *VM) Reload(reference Reference) Object {
	return vm.readObject(vm.GetAddress(reference), reference.size)
}

// ReadHandle reads the object in an OopHandle or a WeakHandle, which the collector updates.
func (vm *VM) ReadHandle(handle uint64) Object {
	if handle == 0 {
		return vm.ReadObject(0)
	}
	return vm.ReadObject(vm.readWord(handle))
}

func (vm *VM) getOopBytes() int {
	if vm.Options.hasCompressedOops {
		return 4
	}
	return wordBytes
}

func (vm *VM) decodeOop(encoded uint64) uint64 {
	if encoded == 0 || !vm.Options.hasCompressedOops {
		return encoded
	}
	return vm.heap.oopBase + encoded<<vm.heap.oopShift
}

// decodeHeader returns the address of an object's Klass, and the size of the header.
func (vm *VM) decodeHeader(data []byte) (klass, headerBytes uint64) {
	const compactKlassShift = 42 // markWord::klass_shift
	switch {
	case vm.Options.hasCompactHeaders:
		return vm.heap.klassBase + decodeUint(data)>>compactKlassShift<<vm.heap.klassShift, 8
	case vm.Options.hasCompressedClasses:
		return vm.heap.klassBase + vm.extractUint(data, wordBytes, 4)<<vm.heap.klassShift, 12
	default:
		return vm.extractUint(data, wordBytes, wordBytes), 16
	}
}
