package inspect

import (
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/pool"
)

// injectedLock is the lock of sample.InjectLock, since the program's own locks are unreachable.
var injectedLock sync.Mutex

// inject applies a sample.Inject command. Its tasks return early once the client disconnects.
func (c *clientSource) inject(command sample.Command) error {
	injection, err := c.sampler.ResolveInjection(command)
	if err != nil {
		return err
	}
	task := func(t *pool.Task) error {
		if injection.Count == 1 {
			c.sampler.ExemptWorker(command.Pool, t.Worker())
		}
		runInjectedTask(c.connected, injection.InjectionSpec)
		return nil
	}
	position := pool.AtFront()
	if injection.Count > 1 { // tasks at the front cannot be stolen
		position = pool.WithPriority(pool.High)
	}
	for _, cpu := range injection.CPUs {
		for range injection.Count {
			if err := c.pools[command.Pool].pool.SubmitTask(context.Background(), task, pool.OnCPU(cpu), pool.OverLimit(), position); err != nil {
				return err
			}
		}
	}
	return nil
}

func runInjectedTask(ctx context.Context, spec sample.InjectionSpec) {
	if spec.KillsWorker {
		runtime.Goexit()
	}
	if spec.HoldsLock {
		injectedLock.Lock()
		defer injectedLock.Unlock()
	}
	deadline := time.Now().Add(spec.CPUTime)
	for ctx.Err() == nil && time.Now().Before(deadline) {
		continue // busy loop
	}
	select {
	case <-ctx.Done():
	case <-time.After(spec.SleepTime):
	}
}
