package sim

import (
	"time"

	"github.com/tpviz/tpviz/scenarios"
)

// arrival is a task that has not been submitted yet, with its first step already drawn.
type arrival struct {
	scenarios.Arrival
	firstOp scenarios.Op // without a Step if the task has none
}

// arrivalBuffer reads a stream in batches. One draw is a long chain of dependent instructions, which
// the host can overlap with the next only if the two are consecutive.
type arrivalBuffer struct {
	stream    *scenarios.Stream
	batch     [32]arrival
	nextIndex int
}

func (a *arrivalBuffer) open(stream *scenarios.Stream) {
	a.stream = stream
	a.refill()
}

func (a *arrivalBuffer) refill() {
	for i := range a.batch {
		a.batch[i].Arrival, _ = a.stream.Next()
	}
	for i := range a.batch {
		a.batch[i].firstOp, _ = a.batch[i].Task.Next()
	}
	a.nextIndex = 0
}

// peek returns the next arrival, which is at scenarios.Never after the last.
func (a *arrivalBuffer) peek() *arrival { return &a.batch[a.nextIndex] }

func (a *arrivalBuffer) peekTime() time.Duration { return a.peek().At }

func (a *arrivalBuffer) advance() {
	a.nextIndex++
	if a.nextIndex == len(a.batch) {
		a.refill()
	}
}
