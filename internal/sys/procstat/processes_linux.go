package procstat

import (
	"os"
	"strconv"

	"github.com/tpviz/tpviz/internal/sample"
)

// Status is what a process's stat file says of its place in the process tree.
type Status struct {
	Name      string
	ParentPID int
	ReapedCPU sample.Nanos // of the descendants that it has waited for
}

// ReadStatus returns ErrExited if there is no process pid.
func ReadStatus(pid int) (Status, error) {
	var buffer [1024]byte
	text, _ := readOnce("/proc/"+strconv.Itoa(pid), "/stat", buffer[:])
	s, ok := parseStat(text)
	if !ok {
		return Status{}, ErrExited
	}
	return Status{Name: string(s.name), ParentPID: s.parentPID, ReapedCPU: s.reapedCPU}, nil
}

// ListNumberedEntries returns up to limit of the numbers in a directory of /proc: processes or
// file descriptors. A limit of 0 returns all.
func ListNumberedEntries(path string, limit int) ([]int, error) {
	directory, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer directory.Close()
	names, _ := directory.Readdirnames(limit) // fails only for an empty directory or an exited process
	return parseNumberedNames(names), nil
}

func parseNumberedNames(names []string) []int {
	numbers := make([]int, 0, len(names))
	for _, name := range names {
		if number, err := strconv.Atoi(name); err == nil {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// ReadLastPID returns the ID that the kernel assigned last, which changes with every new thread.
func ReadLastPID() int {
	var buffer [128]byte
	text, _ := readOnce("/proc/", "loadavg", buffer[:])
	var fields [5]int64
	parseIntegers(text, fields[:])
	return int(fields[4])
}

// ReadSharedMemory returns by how many bytes the resident size exceeds the proportional set size,
// or sample.Unknown. It walks the process's page tables.
func (r *Reader) ReadSharedMemory() sample.Count {
	text, _ := readOnce(r.directory, "smaps_rollup", r.buffer)
	resident, proportional := parseLabeledCount(text, "\nRss"), parseLabeledCount(text, "\nPss")
	if resident < 0 || proportional < 0 {
		return sample.Unknown
	}
	return (resident - proportional) << 10
}
