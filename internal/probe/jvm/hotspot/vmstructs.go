package hotspot

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tpviz/tpviz/internal/probe"
)

// The tables that HotSpot exports for its serviceability agent. Their entries have had the same
// layout in every 64-bit release; the exported strides confirm it.
const (
	structsSymbol, structStrideSymbol = "gHotSpotVMStructs", "gHotSpotVMStructEntryArrayStride"
	typesSymbol, typeStrideSymbol     = "gHotSpotVMTypes", "gHotSpotVMTypeEntryArrayStride"

	structEntryBytes     = 48
	structFieldOffset    = 8
	structIsStaticOffset = 24
	structValueOffset    = 32 // the field's offset; the next word is a static field's address

	typeEntryBytes = 40
	typeSizeOffset = 32

	maxTableEntries = 10_000 // JDK 17 has about 900
)

// decodedTypes are the C++ types whose fields are kept.
var decodedTypes = []string{
	"Abstract_VM_Version", "CollectedHeap", "CompressedKlassPointers", "CompressedOops", "InstanceKlass",
	"JavaThread", "JVMFlag", "Klass", "LockStack", "ObjectMonitor", "OSThread", "PerfMemory", "Symbol",
	"Thread", "ThreadsList", "ThreadsSMRSupport", "Universe", "ConstantPool", "vmClasses",
}

// vmStructs maps "Type::field" to the field's offset, or to its address if it is static, and
// "sizeof(Type)" to the type's size.
type vmStructs map[string]uint64

func readVMStructs(r *reader, symbols map[string]probe.Symbol) vmStructs {
	structs := vmStructs{}
	isExpectedStride := r.readWord(symbols[structStrideSymbol].Address) == structEntryBytes &&
		r.readWord(symbols[typeStrideSymbol].Address) == typeEntryBytes
	if !isExpectedStride {
		r.Failf("%s has an unknown entry size", structsSymbol)
	}
	visitTable(r, symbols[structsSymbol].Address, structEntryBytes, func(typeName string, entry []byte) {
		valueOffset := structValueOffset
		if r.extractUint(entry, structIsStaticOffset, 4) != 0 {
			valueOffset += wordBytes
		}
		structs[typeName+"::"+r.readCString(decodeUint(entry[structFieldOffset:]))] = decodeUint(entry[valueOffset:])
	})
	visitTable(r, symbols[typesSymbol].Address, typeEntryBytes, func(typeName string, entry []byte) {
		structs["sizeof("+typeName+")"] = decodeUint(entry[typeSizeOffset:])
	})
	return structs
}

// visitTable calls visit for each entry that describes one of decodedTypes. An entry starts with
// the address of its type's name, which is null in the last one.
func visitTable(r *reader, pointerAddress uint64, entryBytes int, visit func(typeName string, entry []byte)) {
	address := r.readWord(pointerAddress)
	typeNames := map[uint64]string{}
	for index := range maxTableEntries {
		entryAddress := address + uint64(index*entryBytes)
		nameAddress := r.readWord(entryAddress)
		if nameAddress == 0 {
			return
		}
		if _, ok := typeNames[nameAddress]; !ok {
			typeNames[nameAddress] = r.readCString(nameAddress)
		}
		if slices.Contains(decodedTypes, typeNames[nameAddress]) {
			visit(typeNames[nameAddress], r.readBytes(entryAddress, entryBytes))
		}
	}
	r.Failf("table at %#x has more than %d entries", address, maxTableEntries)
}

// layout holds the addresses of HotSpot's globals and the offsets in its structures. A member that
// only some releases have is 0 in the others.
type layout struct {
	threadList, collectedHeap, perfMemory, threadClass uint64
	oopBase, oopShift, klassBase, klassShift           uint64

	flags, flagCount, flagBytes, flagName, flagValue uint64

	heapReserved, heapIsCollecting, heapCollectionCount uint64

	listLength, listThreads, osThreadID uint64

	threadBytes, threadOSThread, threadObject, threadVirtualThread        uint64
	threadStackBase, threadStackSize, threadOwnerID                       uint64
	threadPendingMonitor, threadWaitingMonitor                            uint64
	threadLockStack, lockStackTop, lockStackBase                          uint64
	monitorObject, monitorOwner, monitorStackLocker                       uint64
	klassName, klassSuper, klassLayoutHelper, klassConstants              uint64
	klassFieldStream, klassFieldArray, klassFieldCount, constantPoolBytes uint64
	symbolLength, symbolBody                                              uint64
}

func (s vmStructs) resolveLayout() (layout, error) {
	var missing []string
	// require takes the names that one member has had in different releases.
	require := func(names ...string) uint64 {
		for _, name := range names {
			if value, ok := s[name]; ok {
				return value
			}
		}
		missing = append(missing, names[0])
		return 0
	}
	resolved := layout{
		threadList:    require("ThreadsSMRSupport::_java_thread_list"),
		collectedHeap: require("Universe::_collectedHeap"),
		perfMemory:    require("PerfMemory::_start"),
		threadClass:   require("vmClasses::_klasses[static_cast<int>(vmClassID::Thread_klass_knum)]"),
		oopBase:       require("CompressedOops::_base", "CompressedOops::_narrow_oop._base"),
		oopShift:      require("CompressedOops::_shift", "CompressedOops::_narrow_oop._shift"),
		klassBase:     require("CompressedKlassPointers::_base", "CompressedKlassPointers::_narrow_klass._base"),
		klassShift:    require("CompressedKlassPointers::_shift", "CompressedKlassPointers::_narrow_klass._shift"),

		flags:     require("JVMFlag::flags"),
		flagCount: require("JVMFlag::numFlags"),
		flagBytes: require("sizeof(JVMFlag)"),
		flagName:  require("JVMFlag::_name"),
		flagValue: require("JVMFlag::_addr"),

		heapReserved:        require("CollectedHeap::_reserved"),
		heapIsCollecting:    require("CollectedHeap::_is_stw_gc_active", "CollectedHeap::_is_gc_active"),
		heapCollectionCount: require("CollectedHeap::_total_collections"),

		listLength:  require("ThreadsList::_length"),
		listThreads: require("ThreadsList::_threads"),
		osThreadID:  require("OSThread::_thread_id"),

		threadBytes:          require("sizeof(JavaThread)"),
		threadOSThread:       require("Thread::_osthread", "JavaThread::_osthread"),
		threadObject:         require("JavaThread::_threadObj"),
		threadVirtualThread:  s["JavaThread::_vthread"],
		threadStackBase:      require("JavaThread::_stack_base", "Thread::_stack_base"),
		threadStackSize:      require("JavaThread::_stack_size", "Thread::_stack_size"),
		threadOwnerID:        s["JavaThread::_monitor_owner_id"],
		threadPendingMonitor: require("JavaThread::_current_pending_monitor"),
		threadWaitingMonitor: require("JavaThread::_current_waiting_monitor"),
		threadLockStack:      s["JavaThread::_lock_stack"],
		lockStackTop:         s["LockStack::_top"],
		lockStackBase:        s["LockStack::_base[0]"],

		monitorObject:      require("ObjectMonitor::_object"),
		monitorOwner:       require("ObjectMonitor::_owner"),
		monitorStackLocker: s["ObjectMonitor::_stack_locker"],

		klassName:         require("Klass::_name"),
		klassSuper:        require("Klass::_super"),
		klassLayoutHelper: require("Klass::_layout_helper"),
		klassConstants:    require("InstanceKlass::_constants"),
		klassFieldStream:  s["InstanceKlass::_fieldinfo_stream"],
		constantPoolBytes: require("sizeof(ConstantPool)"),
		symbolLength:      require("Symbol::_length"),
		symbolBody:        require("Symbol::_body"),
	}
	if resolved.klassFieldStream == 0 {
		resolved.klassFieldArray = require("InstanceKlass::_fields")
		resolved.klassFieldCount = require("InstanceKlass::_java_fields_count")
	}
	if len(missing) > 0 {
		return layout{}, fmt.Errorf("%s lacks %s", structsSymbol, strings.Join(missing, ", "))
	}
	if max(resolved.threadBytes, resolved.flagBytes, resolved.heapIsCollecting, resolved.heapCollectionCount) > arenaBytes {
		return layout{}, fmt.Errorf("%s describes a structure above %d bytes", typesSymbol, arenaBytes)
	}
	return resolved, nil
}
