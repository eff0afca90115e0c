package topology

import (
	"encoding/binary"
	"runtime"

	"golang.org/x/sys/unix"
)

func readHost() (*Topology, error) {
	t := decodeSysctls(readSysctl, runtime.NumCPU())
	t.Model, _ = unix.Sysctl("machdep.cpu.brand_string")
	return t, nil
}

// readSysctl returns a 32-bit or 64-bit value, or 0 if name does not exist.
func readSysctl(name string) int {
	var value [8]byte
	raw, _ := unix.SysctlRaw(name)
	copy(value[:], raw)
	return int(binary.LittleEndian.Uint64(value[:]))
}
