package pool

import (
	"context"
	"sync/atomic"

	"github.com/tpviz/tpviz/internal/sys/goroutine"
)

// latch is an event that happens once, like the close of a channel. It makes that channel only for
// a select or a second waiter. The zero value has not happened.
type latch struct {
	state   atomic.Uint32
	parker  goroutine.Parker
	channel atomic.Pointer[chan struct{}]
}

// The bits of latch.state.
const (
	latchIsSet = 1 << iota
	latchHasParkedWaiter
	latchHasChannel
)

func (l *latch) isSet() bool { return l.state.Load()&latchIsSet != 0 }

// set must be called at most once.
func (l *latch) set() {
	previous := l.state.Or(latchIsSet)
	if previous&latchHasChannel != 0 {
		close(*l.channel.Load())
	}
	if previous&latchHasParkedWaiter != 0 {
		l.parker.Unpark()
	}
}

// getChannel returns a channel that is closed once the latch is set.
func (l *latch) getChannel() <-chan struct{} {
	if l.channel.Load() == nil && l.channel.CompareAndSwap(nil, new(make(chan struct{}))) {
		previous := l.state.Or(latchHasChannel)
		if previous&latchIsSet != 0 {
			close(*l.channel.Load())
		}
	}
	channel := *l.channel.Load()
	if l.isSet() {
		<-channel // so that it is closed once a wait has returned, even if another goroutine is about to close it
	}
	return channel
}

// wait returns once the latch is set or ctx has ended.
func (l *latch) wait(ctx context.Context) {
	if ctx.Done() == nil {
		previous := l.state.Or(latchHasParkedWaiter)
		if previous&latchIsSet != 0 {
			return
		}
		if previous&latchHasParkedWaiter == 0 {
			l.parker.Park()
			return
		}
	}
	select {
	case <-l.getChannel():
	case <-ctx.Done():
	}
}
