package clock

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestTheEarliestTimerFires(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c, deadlines := New(), map[Timer]time.Duration{}
		var timers []Timer
		var fired Timer
		set := func(timer Timer) {
			deadline := time.Duration(rapid.IntRange(0, 50).Draw(t, "at"))
			c.Set(timer, deadline)
			deadlines[timer] = max(deadline, c.Now())
		}
		add := func(*rapid.T) {
			var timer Timer
			repeats := rapid.Bool().Draw(t, "repeats")
			timer = c.NewTimer(func() {
				if deadlines[timer] != c.Now() {
					t.Fatalf("a timer for %v fired at %v", deadlines[timer], c.Now())
				}
				fired, deadlines[timer] = timer, Never
				if repeats {
					set(timer)
				}
			})
			timers, deadlines[timer] = append(timers, timer), Never
		}
		add(t)
		t.Repeat(map[string]func(*rapid.T){
			"add": add,
			"set": func(t *rapid.T) { set(rapid.SampledFrom(timers).Draw(t, "timer")) },
			"release": func(*rapid.T) {
				if len(timers) > 1 {
					c.Release(timers[0])
					delete(deadlines, timers[0])
					timers = timers[1:]
				}
			},
			"fire": func(t *rapid.T) {
				earliest := Never
				for _, deadline := range deadlines {
					earliest = min(earliest, deadline)
				}
				if c.Fire(40) != (earliest <= 40) || earliest <= 40 && c.Now() != earliest {
					t.Fatalf("timer %d fired at %v, and the earliest was due at %v", fired, c.Now(), earliest)
				}
			},
		})
	})
}
