package sim

import (
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/source/command"
)

// acquirePermit takes a permit for w's task, or puts w to sleep. During the wait, op.Time is its start.
func (w *worker) acquirePermit(t *task) {
	p := w.pool
	if p.resources[t.op.Resource].Acquire(p.clock.Now(), w) {
		return
	}
	if p.events.tracing {
		p.events.tracef("%s waits for a permit of %s", w, p.scenario.Resources[t.op.Resource].Name)
	}
	t.op.Time = p.clock.Now()
	w.sleepOn(sample.WaitSemaphore)
}

// releaseHeldPermits releases the permits of a task that ends early.
func (sim *simulation) releaseHeldPermits(t *task) {
	if t.phase == firstStepDrawn {
		return
	}
	for resource := range t.cursor.Abort() {
		sim.resources[resource].Release(sim.clock.Now())
	}
}

func (sim *simulation) readResources() (resources []sample.Resource) {
	for _, resource := range sim.resources {
		resources = append(resources, resource.Read(sim.clock.Now()))
	}
	return resources
}

func (sim *simulation) setPermits(c sample.Command) error {
	text, err := command.DescribePermitsChange(c, sim.readResources())
	if text != "" {
		sim.events.addPriorityEvent(sample.EventChanged, 0, sample.Unknown, text)
		sim.resources[c.Resource].SetPermits(sim.clock.Now(), int(c.Value))
	}
	return err
}
