package pool

import "testing"

func TestWakeForAPriorityThatIsBeingRemoved(t *testing.T) {
	p := startPoolOn(t, newMachine(1), Config{})
	disableBlockDetector(p)
	release := blockWorkers(t, p, 1, WithPriority(High))
	var ran <-chan struct{}
	defer perturbation.Store(nil)
	perturbation.Store(new(func() {
		perturbation.Store(nil)
		ran = submitProbeTask(t, p, WithPriority(High))
	}))
	p.removeEmptyPriorities()
	release()
	receive(t, ran, "the task that was submitted while its priority was removed")
}
