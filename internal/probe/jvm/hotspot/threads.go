package hotspot

const (
	maxThreadCount   = 1 << 18
	maxLockStackSize = 8 // LockStack::CAPACITY
)

// ListThreads appends the address of each JavaThread to addresses.
func (vm *VM) ListThreads(addresses []uint64) []uint64 {
	// Starting or ending a thread replaces the list and frees the old one.
	for range maxReadAttempts {
		list := vm.readWord(vm.layout.threadList)
		if vm.err != nil {
			return addresses
		}
		count := vm.readLength(list+vm.layout.listLength, maxThreadCount, "the thread list")
		data := vm.readBytes(vm.readWord(list+vm.layout.listThreads), count*wordBytes)
		listErr := vm.err
		vm.err = nil
		if vm.readWord(vm.layout.threadList) != list {
			continue
		}
		vm.err = listErr
		for offset := 0; offset < len(data); offset += wordBytes {
			addresses = append(addresses, decodeUint(data[offset:]))
		}
		return addresses
	}
	vm.Failf("the thread list changed during each of %d reads", maxReadAttempts)
	return addresses
}

// ReadThreadID returns the TID, in the target's PID namespace, of the JavaThread at address.
func (vm *VM) ReadThreadID(address uint64) int {
	return int(vm.readUint(vm.readWord(address+vm.layout.threadOSThread)+vm.layout.osThreadID, 4))
}

// Thread is a copy of a JavaThread. It holds no address of an object, so it survives a collection.
type Thread struct {
	Address uint64

	ObjectHandle        uint64 // of its java.lang.Thread; 0 while a native thread attaches
	VirtualThreadHandle uint64 // of the mounted virtual thread, or else of the same object; 0 in JDK 17

	PendingMonitor uint64 // the ObjectMonitor that it is blocked on, or 0
	WaitingMonitor uint64 // the ObjectMonitor whose Object.wait it is in, or 0

	stackStart, stackEnd uint64
	ownerID              uint64 // what a monitor stores as its owner
	lockCount            int    // entries in its lock stack
}

// ReadThread reads the JavaThread at address.
func (vm *VM) ReadThread(address uint64) Thread {
	data := vm.readBytes(address, int(vm.layout.threadBytes))
	extractWord := func(offset uint64) uint64 { return vm.extractUint(data, offset, wordBytes) }
	thread := Thread{
		Address:        address,
		ObjectHandle:   extractWord(vm.layout.threadObject),
		PendingMonitor: extractWord(vm.layout.threadPendingMonitor),
		WaitingMonitor: extractWord(vm.layout.threadWaitingMonitor),
		stackEnd:       extractWord(vm.layout.threadStackBase),
		ownerID:        address,
	}
	thread.stackStart = thread.stackEnd - extractWord(vm.layout.threadStackSize)
	if vm.layout.threadVirtualThread != 0 {
		thread.VirtualThreadHandle = extractWord(vm.layout.threadVirtualThread)
	}
	if vm.layout.threadOwnerID != 0 {
		thread.ownerID = extractWord(vm.layout.threadOwnerID)
	}
	if vm.layout.threadLockStack != 0 {
		// The top is an offset from the start of the JavaThread.
		top := vm.extractUint(data, vm.layout.threadLockStack+vm.layout.lockStackTop, 4)
		thread.lockCount = int(min((top-vm.layout.threadLockStack-vm.layout.lockStackBase)/wordBytes, maxLockStackSize))
	}
	return thread
}
