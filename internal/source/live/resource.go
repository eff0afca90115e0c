package live

import (
	"math"
	"sync"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/source/accounting"
	"github.com/tpviz/tpviz/internal/source/command"
	"github.com/tpviz/tpviz/scenarios"
)

// resource is one of the scenario's resources. Each waiter is a channel that is closed when it has a permit.
type resource struct {
	name  string
	clock *clock

	mu        sync.Mutex
	semaphore *accounting.Semaphore[chan struct{}]
}

func newResource(spec scenarios.Resource, c *clock) *resource {
	return &resource{name: spec.Name, clock: c, semaphore: accounting.NewSemaphore(spec, func(granted chan struct{}) { close(granted) })}
}

func (r *resource) acquire(status *workerStatus) {
	granted := make(chan struct{})
	r.mu.Lock()
	now := r.clock.now()
	hasPermit := r.semaphore.Acquire(now, granted)
	r.mu.Unlock()
	if hasPermit {
		return
	}
	status.resourceName.Store(&r.name)
	status.waitStart.Store(int64(now))
	status.setWaitReason(sample.WaitSemaphore)
	<-granted
	status.setWaitReason(sample.WaitUnknown)
}

func (r *resource) release() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.semaphore.Release(r.clock.now())
}

func (r *resource) setPermits(permits int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.semaphore.SetPermits(r.clock.now(), permits)
}

// unblock ends every current and future wait, so that a cancelled run can stop even in a deadlock.
func (r *resource) unblock() { r.setPermits(math.MaxInt32) }

func (r *resource) read() sample.Resource {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.semaphore.Read(r.clock.now())
}

func (s *Source) readResources() (resources []sample.Resource) {
	for _, r := range s.resources {
		resources = append(resources, r.read())
	}
	return resources
}

// releaseHeldPermits releases the permits of a task that ends before the end of steps.
func (s *Source) releaseHeldPermits(steps *scenarios.Cursor) {
	for index := range steps.Abort() {
		s.resources[index].release()
	}
}

func (s *Source) setPermits(c sample.Command) error {
	text, err := command.DescribePermitsChange(c, s.readResources())
	if text != "" {
		s.resources[c.Resource].setPermits(int(c.Value))
		s.sampler.AddEvent(sample.EventChanged, 0, sample.Unknown, text)
	}
	return err
}
