package pool

import (
	"context"
	"sync/atomic"
	"time"
)

// groupContext stands for a context.WithCancelCause of parent, and creates that only when a task asks
// for it or fails: it costs as much as two empty tasks, and a lock that the parent's children share.
type groupContext struct {
	parent     context.Context
	derived    atomic.Pointer[derivedContext]
	isFinished atomic.Bool
}

type derivedContext struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
}

func (c *groupContext) derive() *derivedContext {
	if c.derived.Load() == nil {
		d := new(derivedContext)
		d.ctx, d.cancel = context.WithCancelCause(c.parent)
		// This write and the read after it pair with the two in finish.
		isFirst := c.derived.CompareAndSwap(nil, d)
		if !isFirst || c.isFinished.Load() {
			d.cancel(nil)
		}
	}
	return c.derived.Load()
}

// finish cancels the context without a cause.
func (c *groupContext) finish() {
	c.isFinished.Store(true)
	if d := c.derived.Load(); d != nil {
		d.cancel(nil)
	}
}

func (c *groupContext) Deadline() (time.Time, bool) { return c.parent.Deadline() }
func (c *groupContext) Done() <-chan struct{}       { return c.derive().ctx.Done() }

func (c *groupContext) Value(key any) any {
	if d := c.derived.Load(); d != nil {
		return d.ctx.Value(key) // which lets context.AfterFunc do without a goroutine
	}
	return c.parent.Value(key)
}

func (c *groupContext) Err() error {
	if d := c.derived.Load(); d != nil && d.ctx.Err() != nil { // it can lag behind its parent, whose error may have been returned
		return d.ctx.Err()
	}
	if c.isFinished.Load() {
		return context.Canceled
	}
	return c.parent.Err()
}

// canEnd reports whether ctx.Done is not nil, without deriving a group's context.
func canEnd(ctx context.Context) bool {
	_, isGroup := ctx.(*groupContext)
	return isGroup || ctx.Done() != nil
}
