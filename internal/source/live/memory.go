package live

import (
	"os"
	"runtime/metrics"
	"slices"
	"sync/atomic"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/workload"
	"github.com/tpviz/tpviz/scenarios"
)

const cacheLineBytes = 64

// taskMemory holds the per-CPU working sets and counts the payload bytes of pending tasks.
type taskMemory struct {
	cpus         []int
	workingSets  [][]byte // parallel to cpus
	payloadBytes atomic.Int64
}

func (m *taskMemory) allocate(s *scenarios.Scenario) {
	m.cpus = s.CPUs
	size := s.WorkingSet()
	for range s.CPUs {
		m.workingSets = append(m.workingSets, make([]byte, size))
	}
}

// touch writes to each cache line in the first bytes of cpu's working set, which invalidates it in other
// CPUs' caches. The data race is intentional, and nothing reads the result.
//
//go:norace
func (m *taskMemory) touch(cpu int, bytes int64) {
	if cpu == scenarios.AnyCPU {
		cpu = workload.CurrentCPU()
	}
	i, _ := slices.BinarySearch(m.cpus, cpu)
	set := m.workingSets[i%len(m.cpus)][:bytes]
	for offset := 0; offset < len(set); offset += cacheLineBytes {
		set[offset]++
	}
}

// newPayload returns resident memory, or nil if the total would exceed scenarios.MaxPayloadBytes.
func (m *taskMemory) newPayload(bytes int64) []byte {
	if m.payloadBytes.Add(bytes) > scenarios.MaxPayloadBytes {
		m.payloadBytes.Add(-bytes)
		return nil
	}
	payload := make([]byte, bytes)
	for offset := 0; offset < len(payload); offset += os.Getpagesize() {
		payload[offset] = 1
	}
	return payload
}

func (m *taskMemory) freePayload(payload []byte) {
	if payload != nil {
		m.payloadBytes.Add(-int64(len(payload)))
	}
}

// readRetainedMemory returns the bytes that the Go runtime has not returned to the system. The
// resident size alone overstates memory use where returned pages stay resident, as on macOS.
func readRetainedMemory() sample.Count {
	readings := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(readings)
	return sample.Count(readings[0].Value.Uint64() - readings[1].Value.Uint64())
}
