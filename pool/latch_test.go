package pool

import (
	"context"
	"sync"
	"testing"
)

func TestLatchReleasesEveryKindOfWaiter(t *testing.T) {
	cancellable, cancel := context.WithCancel(background)
	defer cancel()
	for range 2_000 {
		var l latch
		var goroutines sync.WaitGroup
		waits := []func(){
			func() { l.wait(background) }, func() { l.wait(background) }, func() { l.wait(cancellable) }, func() { <-l.getChannel() },
		}
		for i, wait := range waits {
			if i == len(waits)/2 {
				goroutines.Go(l.set)
			}
			goroutines.Go(func() {
				wait()
				if !l.isSet() || !isClosed(l.getChannel()) {
					t.Errorf("waiter %d returned before the latch was set and its channel closed", i)
				}
			})
		}
		goroutines.Wait()
	}
}

func TestLatchWaitEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(background)
	cancel()
	var l latch
	l.wait(ctx)
	if l.isSet() || isClosed(l.getChannel()) {
		t.Error("the latch is set, expected only the wait to end")
	}
}
