package hotspot

// Special values of ObjectMonitor::_owner.
const (
	noOwner        = 0
	anonymousOwner = 1 // a waiter inflated a lock whose owner has not yet noticed
	deflaterOwner  = 2
)

// ReadMonitorObject reads the object that the ObjectMonitor at address belongs to.
func (vm *VM) ReadMonitorObject(address uint64) Object {
	return vm.ReadHandle(vm.readWord(address + vm.layout.monitorObject))
}

// MonitorOwner identifies the owner of a monitor by one of three means.
type MonitorOwner struct {
	id           uint64 // a JavaThread's address up to JDK 23, and a Java thread ID after it
	stackAddress uint64 // under stack locking: the lock record in the owner's stack
	object       uint64 // under lightweight locking: the entry in the owner's lock stack
}

// ReadMonitorOwner returns false if the ObjectMonitor at address is not locked. It reads no object,
// but without a stable heap it cannot identify the owner of a lightweight lock.
func (vm *VM) ReadMonitorOwner(address uint64) (MonitorOwner, bool) {
	value := vm.readWord(address + vm.layout.monitorOwner)
	switch {
	case value == noOwner || value == deflaterOwner:
		return MonitorOwner{}, false
	case value != anonymousOwner && vm.layout.threadOwnerID != 0:
		return MonitorOwner{id: value}, true
	case value != anonymousOwner:
		return MonitorOwner{id: value, stackAddress: value}, true
	}
	var owner MonitorOwner
	if vm.layout.monitorStackLocker != 0 {
		owner.stackAddress = vm.readWord(address + vm.layout.monitorStackLocker)
	}
	if owner.stackAddress == 0 && vm.HeapErr == nil {
		owner.object = vm.readWord(vm.readWord(address + vm.layout.monitorObject))
	}
	return owner, owner != MonitorOwner{}
}

// IsOwner reports whether thread is owner.
func (vm *VM) IsOwner(thread *Thread, owner MonitorOwner) bool {
	if owner.id != 0 && owner.id == thread.ownerID {
		return true
	}
	if owner.object == 0 {
		return thread.stackStart < owner.stackAddress && owner.stackAddress < thread.stackEnd
	}
	entries := vm.readBytes(thread.Address+vm.layout.threadLockStack+vm.layout.lockStackBase, thread.lockCount*wordBytes)
	for offset := 0; offset < len(entries); offset += wordBytes {
		if decodeUint(entries[offset:]) == owner.object {
			return true
		}
	}
	return false
}
