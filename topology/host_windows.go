package topology

import (
	"fmt"
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

var (
	kernel32             = windows.NewLazySystemDLL("kernel32.dll")
	processorInformation = kernel32.NewProc("GetLogicalProcessorInformationEx")
	processAffinityMask  = kernel32.NewProc("GetProcessAffinityMask")
)

func readHost() (*Topology, error) {
	const relationAll = 0xffff
	var size uint32
	_, _, _ = processorInformation.Call(relationAll, 0, uintptr(unsafe.Pointer(&size))) // fails, and sets size
	records := make([]byte, max(size, 1))
	ok, _, err := processorInformation.Call(relationAll, uintptr(unsafe.Pointer(&records[0])), uintptr(unsafe.Pointer(&size)))
	if ok == 0 {
		return nil, fmt.Errorf("reading the processor information: %w", err)
	}
	t, err := decodeRelations(records[:size])
	if err != nil {
		return nil, err
	}
	t.Model = readModel()
	t.Allow(readProcessMask(t))
	return t, nil
}

// readProcessMask returns nil on a machine of several processor groups, where a mask covers only one.
func readProcessMask(t *Topology) []int {
	var process, system uintptr
	ok, _, _ := processAffinityMask.Call(uintptr(windows.CurrentProcess()), uintptr(unsafe.Pointer(&process)), uintptr(unsafe.Pointer(&system)))
	if ok == 0 || t.CPUs[len(t.CPUs)-1].ID >= groupSize {
		return nil
	}
	return appendBits(nil, uint64(process), 0)
}

func readModel() string {
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, `HARDWARE\DESCRIPTION\System\CentralProcessor\0`, registry.QUERY_VALUE)
	if err != nil {
		return ""
	}
	defer key.Close()
	name, _, _ := key.GetStringValue("ProcessorNameString")
	return strings.TrimSpace(name)
}
