package sample

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestEventLimiterAccountsForEveryEvent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limiter := EventLimiter{AllowsBursts: rapid.Bool().Draw(t, "allowsBursts")}
		var addedCount, takenCount Count
		for range 5 {
			limiter.AddPriority(NewEvent(time.Duration(addedCount), EventInjected, 0, Unknown, "injection"))
			for range rapid.IntRange(0, 300).Draw(t, "eventCount") {
				addedCount++
				kind := EventKind(rapid.IntRange(int(EventBlocked), int(EventDecision)).Draw(t, "kind"))
				limiter.Add(NewEvent(time.Duration(addedCount), kind, 0, Unknown, ""))
			}
			addedCount++
			events, droppedCount := limiter.Take()
			takenCount += Count(len(events))
			if takenCount+droppedCount != addedCount {
				t.Fatalf("%d taken and %d dropped, expected %d in all", takenCount, droppedCount, addedCount)
			}
			if events[0].Kind != EventInjected || len(events) > 1+maxRoutineEvents+routineEventBurst+maxRareEvents {
				t.Fatalf("%d events starting with %+v, expected a bounded list starting with the priority event", len(events), events[0])
			}
		}
	})
}
