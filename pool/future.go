package pool

import "context"

// Future is the result of a task that may not have ended yet.
type Future[T any] struct {
	pool  *Pool
	job   job
	task  func(*Task) (T, error)
	fired *latch // nil without a trigger
	done  latch
	value T
	err   error
}

// Go submits a task that returns a value, as [Pool.SubmitTask] does. If the pool refuses it, the
// future holds that error.
func (p *Pool) Go[T any](ctx context.Context, task func(*Task) (T, error), options ...Option) *Future[T] {
	f := &Future[T]{pool: p, task: task}
	f.job.applyOptions(options)
	f.job.ctx, f.job.owner = ctx, f
	if f.job.hasTrigger() {
		f.fired = new(latch)
	}
	if task == nil {
		f.onResolved(errNilTask)
	} else if err := p.submitJob(&f.job); err != nil {
		f.onResolved(err)
	}
	return f
}

func (f *Future[T]) run(t *Task) (err error) {
	f.value, err = f.task(t)
	return err
}

func (f *Future[T]) onTriggered(*job) { f.fired.set() }

func (f *Future[T]) onResolved(err error) {
	f.task, f.err = nil, err
	f.done.set()
}

// Done is closed once the task has ended, or will not run.
func (f *Future[T]) Done() <-chan struct{} { return f.done.getChannel() }

// Wait returns the task's result, or the context's error if that ends first.
// One of the pool's own tasks runs the awaited task itself if that has not started.
func (f *Future[T]) Wait(ctx context.Context) (value T, err error) {
	if !f.done.isSet() {
		w := f.pool.getCurrentWorker()
		if w != nil {
			w.runUnblocked(func() { f.runIfQueued(ctx, w) })
		}
		w.waitFor(ctx, &f.done)
		if !f.done.isSet() {
			return value, ctx.Err()
		}
	}
	return f.value, f.err
}

func (f *Future[T]) runIfQueued(ctx context.Context, w *worker) {
	if f.fired != nil {
		w.waitFor(ctx, f.fired)
	}
	if ctx.Err() == nil {
		w.tryRunAwaited(&f.job)
	}
}
