package procstat

import (
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/topology"
)

// CPUs reads how busy each CPU is. Busy is the time that was not idle: the kernel measures idle
// time, but only samples the rest at its ticks.
type CPUs struct {
	machine   *topology.Topology
	idle      idleReader
	meters    []busyMeter
	idleTimes []sample.Nanos
}

// OpenCPUs starts to read the CPUs of this machine.
func OpenCPUs(machine *topology.Topology) *CPUs {
	c := &CPUs{machine: machine, meters: make([]busyMeter, len(machine.CPUs)), idleTimes: make([]sample.Nanos, len(machine.CPUs))}
	c.Fill(make([]sample.CPU, len(machine.CPUs)))
	return c
}

// Fill sets Busy in cpus, which is parallel to the machine's CPUs.
func (c *CPUs) Fill(cpus []sample.CPU) {
	for i := range c.idleTimes {
		c.idleTimes[i] = sample.Unknown
	}
	c.idle.read(c.machine, c.idleTimes)
	now := time.Now()
	for i := range cpus {
		cpus[i].Busy = c.meters[i].record(now, c.idleTimes[i])
	}
}

// Close releases the open file.
func (c *CPUs) Close() { c.idle.close() }

// busyMeter turns readings of idle time into busy time. They are rounded to 10 ms, so the raw
// difference would run backwards, or faster than the clock; what cannot be shown yet is carried over.
type busyMeter struct {
	at              time.Time
	idle            sample.Nanos
	busy, remainder sample.Nanos
}

func (m *busyMeter) record(now time.Time, idle sample.Nanos) sample.Nanos {
	const rounding = sample.Nanos(20 * time.Millisecond)
	if idle == sample.Unknown {
		m.at = time.Time{}
		return sample.Unknown
	}
	if !m.at.IsZero() {
		elapsed := sample.Nanos(now.Sub(m.at))
		unreported := m.remainder + elapsed - (idle - m.idle)
		reported := min(max(unreported, 0), elapsed)
		m.busy, m.remainder = m.busy+reported, min(max(unreported-reported, -rounding), rounding)
	}
	m.at, m.idle = now, idle
	return m.busy
}
