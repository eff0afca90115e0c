package hotspot

// flags maps the name of a -XX option to the address of its value.
type flags map[string]uint64

func (vm *VM) readFlags() flags {
	table := vm.readWord(vm.layout.flags)
	count := vm.readLength(vm.layout.flagCount, maxTableEntries, "JVMFlag::flags")
	found := flags{}
	for index := range uint64(count) {
		entry := table + index*vm.layout.flagBytes
		nameAddress := vm.readWord(entry + vm.layout.flagName)
		if nameAddress != 0 { // null in the last entry
			found[vm.readCString(nameAddress)] = vm.readWord(entry + vm.layout.flagValue)
		}
	}
	return found
}

// readFlag returns the value of an option of size bytes, or 0 if this release lacks it.
func (vm *VM) readFlag(options flags, name string, size int) uint64 {
	address, ok := options[name]
	if !ok {
		return 0
	}
	return vm.readUint(address, size)
}

// Collector is a garbage collector.
type Collector string

// The collectors. Z and Shenandoah move objects while the application runs.
const (
	CollectorG1         Collector = "G1"
	CollectorParallel   Collector = "Parallel"
	CollectorSerial     Collector = "Serial"
	CollectorEpsilon    Collector = "Epsilon"
	CollectorZ          Collector = "Z"
	CollectorShenandoah Collector = "Shenandoah"
	CollectorUnknown    Collector = "Unknown"
)

// Options holds the -XX options that stay fixed while the VM runs.
type Options struct {
	Collector                        Collector
	ParallelGCThreads, ConcGCThreads int

	hasCompressedOops, hasCompressedClasses, hasCompactHeaders bool
}

func (vm *VM) readOptions() Options {
	table := vm.readFlags()
	isSet := func(name string) bool { return vm.readFlag(table, name, 1) != 0 }
	options := Options{
		Collector:            CollectorUnknown,
		ParallelGCThreads:    int(vm.readFlag(table, "ParallelGCThreads", 4)),
		ConcGCThreads:        int(vm.readFlag(table, "ConcGCThreads", 4)),
		hasCompressedOops:    isSet("UseCompressedOops"),
		hasCompressedClasses: isSet("UseCompressedClassPointers"),
		hasCompactHeaders:    isSet("UseCompactObjectHeaders"),
	}
	for _, collector := range []Collector{CollectorG1, CollectorParallel, CollectorSerial, CollectorEpsilon, CollectorZ, CollectorShenandoah} {
		if isSet("Use" + string(collector) + "GC") {
			options.Collector = collector
		}
	}
	return options
}
