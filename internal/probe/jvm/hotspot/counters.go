package hotspot

import (
	"bytes"
	"errors"
	"strings"

	"github.com/tpviz/tpviz/internal/sample"
)

// The layout of PerfMemory, which is also the format of an hsperfdata file.
const (
	perfMagic            = 0xc0c0feca // 0xcafec0c0, stored big-endian
	perfFirstEntryOffset = 24
	perfEntryCountOffset = 28

	perfEntryHeaderBytes = 20 // starts with the entry's length
	perfNameOffset       = 4
	perfTypeOffset       = 12
	perfDataOffset       = 16
)

// ErrNoCounters is returned by ReadCounters for a VM that keeps none.
var ErrNoCounters = errors.New("GC and safepoint time cannot be read under -XX:-UsePerfData")

// Counters are totals since the VM started. A pause is counted when it ends.
type Counters struct {
	GCPauseTime, SafepointTime sample.Nanos
	GCPauseCount               sample.Count
}

// UnknownCounters has no known value.
var UnknownCounters = Counters{sample.Unknown, sample.Unknown, sample.Unknown}

// counterIndex holds the addresses of the values that add up to each of Counters.
type counterIndex struct{ pauseTimes, pauseCounts, safepointTimes []uint64 }

// ReadCounters reads the performance counters. On Linux their unit of time is a nanosecond.
func (vm *VM) ReadCounters() (Counters, error) {
	if vm.counters == nil {
		index := vm.readCounterIndex()
		if err := vm.takeError(); err != nil {
			return UnknownCounters, err
		}
		vm.counters = index
	}
	counters := Counters{
		GCPauseTime:   sample.Nanos(vm.sumCounters(vm.counters.pauseTimes)),
		GCPauseCount:  sample.Count(vm.sumCounters(vm.counters.pauseCounts)),
		SafepointTime: sample.Nanos(vm.sumCounters(vm.counters.safepointTimes)),
	}
	if err := vm.takeError(); err != nil {
		return UnknownCounters, err
	}
	return counters, nil
}

func (vm *VM) sumCounters(addresses []uint64) int64 {
	var sum int64
	for _, address := range addresses {
		sum += int64(vm.readWord(address))
	}
	if len(addresses) == 0 || sum < 0 {
		return sample.Unknown
	}
	return sum
}

// readCounterIndex reads no value: the string counters hold the command line and the class path.
func (vm *VM) readCounterIndex() *counterIndex {
	start := vm.readWord(vm.layout.perfMemory)
	if start == 0 {
		vm.Failf("%w", ErrNoCounters)
	}
	if vm.readUint(start, 4) != perfMagic {
		vm.Failf("PerfMemory at %#x has an unknown format", start)
	}
	index := &counterIndex{}
	entry := start + vm.readUint(start+perfFirstEntryOffset, 4)
	for range vm.readLength(start+perfEntryCountOffset, maxTableEntries, "PerfMemory") {
		header := vm.readBytes(entry, perfEntryHeaderBytes)
		nameOffset, dataOffset := vm.extractUint(header, perfNameOffset, 4), vm.extractUint(header, perfDataOffset, 4)
		if header[perfTypeOffset] == 'J' {
			name, _, _ := bytes.Cut(vm.readBytes(entry+nameOffset, int(min(dataOffset-nameOffset, maxCStringBytes))), []byte{0})
			index.addCounter(string(name), entry+dataOffset)
		}
		entry += vm.extractUint(header, 0, 4)
	}
	if vm.Options.Collector == CollectorShenandoah { // its counters include concurrent phases
		index.pauseTimes, index.pauseCounts = nil, nil
	}
	return index
}

func (i *counterIndex) addCounter(name string, address uint64) {
	isCollector := strings.HasPrefix(name, "sun.gc.collector.")
	switch {
	case name == "sun.rt.safepointTime":
		i.safepointTimes = append(i.safepointTimes, address)
	case isCollector && strings.HasSuffix(name, ".time"):
		i.pauseTimes = append(i.pauseTimes, address)
	case isCollector && strings.HasSuffix(name, ".invocations"):
		i.pauseCounts = append(i.pauseCounts, address)
	}
}
