package sched

import (
	"sync/atomic"

	"github.com/tpviz/tpviz/internal/setting"
)

// Occupancy tracks on which CPUs one pool holds permits. A CPU where it holds one is attended.
type Occupancy struct {
	publisher
	layout  *Layout
	permits *Permits

	permitCount int
	countByCPU  []int
	attended    CPUSet

	// cpuOrder lists every CPU, the attendedCount attended ones first. SelectQueue reads both concurrently.
	cpuOrder      []int32
	attendedCount int32
	positionByCPU []int // the inverse of cpuOrder
}

func (o *Occupancy) initOccupancy(permits *Permits, publisher publisher) {
	layout := permits.layout
	*o = Occupancy{
		publisher: publisher, layout: layout, permits: permits, attended: layout.NewSet(),
		countByCPU: make([]int, layout.Len()), cpuOrder: make([]int32, layout.Len()), positionByCPU: make([]int, layout.Len()),
	}
	for position, cpu := range layout.fillOrder {
		o.setPosition(cpu, position)
	}
}

// PermitCount returns the number of permits that the pool holds.
func (o *Occupancy) PermitCount() int { return o.permitCount }

// SelectQueue returns the queue for the task with this ticket when no worker is woken for it. With
// stealing it goes round-robin over the attended CPUs. It is safe for concurrent use; while permits
// change hands it may return any CPU, which is harmless because the task can be stolen.
func (o *Occupancy) SelectQueue(ticket uint32, settings *setting.Values) int {
	if settings[setting.Queues] == setting.QueuesShared {
		return o.layout.SharedQueue()
	}
	canSteal, cpuCount := CanSteal(settings), uint32(atomic.LoadInt32(&o.attendedCount))
	if cpuCount == 0 || !canSteal {
		cpuCount = uint32(min(settings.Int(setting.ActiveLimit), o.layout.Len()))
	}
	position := ticket & (cpuCount - 1)
	if cpuCount&(cpuCount-1) != 0 { // only then the division, which costs a tenth of an empty task
		position = ticket % cpuCount
	}
	if !canSteal {
		return o.layout.fillOrder[position]
	}
	return int(atomic.LoadInt32(&o.cpuOrder[position]))
}

// CanSteal reports whether a worker may dequeue from any queue.
func CanSteal(settings *setting.Values) bool {
	return settings[setting.Steal] == setting.StealOn || settings[setting.Queues] == setting.QueuesShared
}

// acquire takes a permit on cpu, even above the limit.
func (o *Occupancy) acquire(cpu int) {
	o.permits.add(cpu, 1)
	o.permitCount++
	o.countByCPU[cpu]++
	if o.countByCPU[cpu] == 1 {
		o.attended.Put(cpu, true)
		o.swapInto(cpu, int(o.attendedCount))
		o.store(&o.attendedCount, int(o.attendedCount)+1)
	}
}

func (o *Occupancy) release(cpu int) {
	o.permits.add(cpu, -1)
	o.permitCount--
	o.countByCPU[cpu]--
	if o.countByCPU[cpu] == 0 {
		o.attended.Put(cpu, false)
		o.store(&o.attendedCount, int(o.attendedCount)-1)
		o.swapInto(cpu, int(o.attendedCount))
	}
}

func (o *Occupancy) swapInto(cpu, position int) {
	if o.positionByCPU[cpu] != position {
		o.setPosition(int(o.cpuOrder[position]), o.positionByCPU[cpu])
		o.setPosition(cpu, position)
	}
}

func (o *Occupancy) setPosition(cpu, position int) {
	o.store(&o.cpuOrder[position], cpu)
	o.positionByCPU[cpu] = position
}
