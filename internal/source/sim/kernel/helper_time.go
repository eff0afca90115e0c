package kernel

import (
	"math/bits"
	"time"
)

// HelperCPUGroupSize is the number of CPUs among which one helper is placed. Successive charges go to
// successive groups, as if each group had its own helper.
const HelperCPUGroupSize = 8

// helperCPUSelector selects CPUs for helper work that is too short to simulate as a Thread.
type helperCPUSelector struct {
	idle      []uint8 // bitmap of idle CPUs, one byte per group
	group     int
	nextIndex []uint8 // round-robin index per group, used when no CPU is idle
}

func (c *helperCPUSelector) init(cpuCount int) {
	c.idle = make([]uint8, (cpuCount+HelperCPUGroupSize-1)/HelperCPUGroupSize)
	c.nextIndex = make([]uint8, len(c.idle))
	for cpu := range cpuCount {
		c.toggleIdle(cpu)
	}
}

// toggleIdle records that cpu has become idle or busy.
func (c *helperCPUSelector) toggleIdle(cpu int) {
	c.idle[uint(cpu)/HelperCPUGroupSize] ^= 1 << (uint(cpu) % HelperCPUGroupSize)
}

func (c *helperCPUSelector) selectCPU(cpuCount int) int {
	c.group++
	if c.group == len(c.idle) {
		c.group = 0
	}
	first := c.group * HelperCPUGroupSize
	if idle := c.idle[c.group]; idle != 0 {
		return first + bits.Len8(idle) - 1
	}
	c.nextIndex[c.group]++
	if int(c.nextIndex[c.group]) == min(HelperCPUGroupSize, cpuCount-first) {
		c.nextIndex[c.group] = 0
	}
	return first + int(c.nextIndex[c.group])
}

// ChargeHelperTime charges d of CPU time for helper work, outside the quota, and returns its completion
// time. It uses an idle CPU if there is one, and otherwise at most half of a busy one.
func (k *Kernel) ChargeHelperTime(d time.Duration) time.Duration {
	if d == 0 {
		return k.clock.Now()
	}
	p := &k.cpus[k.helperCPUs.selectCPU(len(k.cpus))]
	k.exitedUsage.CPUTime += d
	p.busyTime += d
	p.helperEndTime = max(p.helperEndTime, k.clock.Now()) + d
	if p.current == nil {
		return p.helperEndTime
	}
	k.updateCurrent(p)
	if k.quota.limit > 0 {
		k.adjustQuotaUsage(0, time.Duration(countCharged(p.current))*d)
	}
	p.accountedUntil = max(p.accountedUntil, p.helperEndTime)
	p.current.usage.RunQueueWait += d
	k.armTimer(p)
	return p.helperEndTime + d
}
