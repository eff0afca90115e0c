package live

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/internal/source/poolsampler"
	"github.com/tpviz/tpviz/pool"
	"github.com/tpviz/tpviz/scenarios"
)

// executor runs the tasks of one pool.
type executor interface {
	poolsampler.Pool

	// submit queues t and later calls t.onSegmentDone, or returns errRejected or errCancelled.
	submit(t *task, mode admissionMode) error
	// onTick is called at least once per heartbeatInterval.
	onTick(now time.Duration)
	// cancel cancels the queued tasks and waits for the running ones.
	cancel()
}

// admissionMode selects what submit does if the queue is full.
type admissionMode uint8

const (
	admitByPolicy  admissionMode = iota // apply the when-full setting
	admitIfNotFull                      // reject the task
	admitOverLimit                      // ignore the queue limit
	admitAtFront                        // ignore the queue limit and insert at the head
)

func (s *Source) newExecutor(index int) (executor, error) {
	spec := s.scenario.Pools[index]
	design := spec.Design.Spec()
	switch {
	case design.SingleQueue:
		return s.newSimpleExecutor(index), nil
	case design.GrowthDelay > 0:
		return s.newRateLimitedExecutor(spec)
	}
	return s.newPoolExecutor(spec.Settings, spec.SharesLimit, spec.ThreadStart)
}

// poolExecutor runs tasks on a pool.Pool.
type poolExecutor struct {
	poolsampler.PoolAdapter
	sharesLimit bool
	cpuOptions  map[int]pool.Option
}

func (s *Source) newPoolExecutor(settings setting.Values, sharesLimit bool, threadStart time.Duration) (*poolExecutor, error) {
	config := poolsampler.BuildConfig(settings)
	config.Workers = pool.ThreadWorkers
	config.OnWorkerStart = func() { time.Sleep(threadStart) }
	config.OnPanic = func(p *pool.PanicError) {
		if !errors.Is(p, pool.ErrGoexit) { // a crash step calls runtime.Goexit
			s.fail(fmt.Errorf("%w\n%s", p, p.Stack))
		}
	}
	for _, other := range s.executors {
		if peer, isPool := other.(*poolExecutor); isPool && sharesLimit && peer.sharesLimit {
			config.ShareLimitWith = peer.Pool
		}
	}
	p, err := pool.New(config)
	if err != nil {
		return nil, err
	}
	c := &poolExecutor{Pool: p, sharesLimit: sharesLimit, cpuOptions: map[int]pool.Option{}}
	for _, cpu := range p.Stats().CPUs {
		c.cpuOptions[cpu.ID] = pool.OnCPU(cpu.ID)
	}
	return c, nil
}

var (
	priorityOptions  = [...]pool.Option{scenarios.High: pool.WithPriority(pool.High), scenarios.Low: pool.WithPriority(pool.Low)}
	admissionOptions = [...]pool.Option{admitIfNotFull: pool.NoWait(), admitOverLimit: pool.OverLimit(), admitAtFront: pool.AtFront()}
)

func (c *poolExecutor) submit(t *task, mode admissionMode) error {
	if mode == admitAtFront && !t.tracked { // tasks at the front cannot be stolen, and a burst must be
		mode = admitOverLimit
	}
	options := append(make([]pool.Option, 0, 4), t.onDone)
	for _, option := range [...]pool.Option{priorityOptions[t.load.priority], admissionOptions[mode], c.cpuOptions[t.cpu]} {
		if option != nil {
			options = append(options, option)
		}
	}
	switch err := c.SubmitTask(context.Background(), t.body, options...); {
	case err == nil:
		return nil
	case errors.Is(err, pool.ErrFull):
		return errRejected
	}
	return errCancelled
}

func (c *poolExecutor) onTick(time.Duration) {}

func (c *poolExecutor) cancel() { _, _ = c.Cancel(context.Background()) }
