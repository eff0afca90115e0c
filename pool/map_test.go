package pool

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"
)

var errItem = errors.New("the item failed")

func countTo(limit int) func(func(int) bool) {
	return func(yield func(int) bool) {
		for i := 0; i < limit && yield(i); i++ {
			continue
		}
	}
}

func TestMapAndForEachMatchASequentialLoop(t *testing.T) {
	pools := []*Pool{startPoolOn(t, newMachine(4), Config{}), startPool(t, withOneWorker(Config{QueueLimit: 1, WhenFull: Reject}))}
	rapid.Check(t, func(rt *rapid.T) {
		p, itemCount := rapid.SampledFrom(pools).Draw(rt, "pool"), rapid.IntRange(0, 3000).Draw(rt, "items")
		failingItem, isNested := rapid.IntRange(0, 2*itemCount).Draw(rt, "failing item"), rapid.Bool().Draw(rt, "called by a task")
		items, expectedErr := slices.Collect(countTo(itemCount)), error(nil)
		if failingItem < itemCount {
			expectedErr = errItem
		}
		identity := func(_ *Task, item int) (int, error) {
			if item == failingItem {
				return -1, errItem
			}
			return item, nil
		}
		var sum atomic.Int64
		add := func(task *Task, item int) error {
			sum.Add(int64(item))
			_, err := identity(task, item)
			return err
		}
		var mapped, yielded []int
		var errs [4]error
		callAll := func() {
			mapped, errs[0] = p.Map(background, items, identity)
			errs[1], errs[2] = p.ForEach(background, items, add), p.ForEachSeq(background, countTo(itemCount), add)
			for result, err := range p.MapSeq(background, countTo(itemCount), identity) {
				errs[3] = err
				if err == nil {
					yielded = append(yielded, result)
				}
			}
		}
		if isNested {
			_, _ = p.Go(background, func(*Task) (int, error) { callAll(); return 0, nil }, OverLimit()).Wait(background)
		} else {
			callAll()
		}
		if errs != [4]error{expectedErr, expectedErr, expectedErr, expectedErr} || !slices.Equal(yielded, items[:min(failingItem, itemCount)]) {
			rt.Fatalf("the errors are %v, expected %v; MapSeq yielded %d results", errs, expectedErr, len(yielded))
		}
		if expectedErr == nil && (!slices.Equal(mapped, items) || sum.Load() != int64(itemCount*(itemCount-1))) {
			rt.Fatalf("Map returned %d results, and the sum is %d", len(mapped), sum.Load())
		}
	})
}

func TestMapGivesEachBlockingItemAWorker(t *testing.T) {
	const itemCount = 30
	var started sync.WaitGroup
	started.Add(itemCount)
	p := startPoolOn(t, newMachine(2), Config{})
	requireNoError(t, runTask(t, p, func(*Task) error {
		return p.ForEach(background, make([]int, itemCount), func(*Task, int) error { started.Done(); started.Wait(); return nil })
	}))
}

func TestMapSeqStopsAnEndlessIteratorAndWaitsForItsTasks(t *testing.T) {
	p := startPoolOn(t, newMachine(2), Config{})
	var gauge concurrencyGauge
	for result, err := range p.MapSeq(background, countTo(1<<30), func(_ *Task, item int) (int, error) { gauge.track(func() {}); return item, nil }) {
		requireNoError(t, err)
		if result == 10_000 {
			break
		}
	}
	c := p.Counters()
	if c.Submitted != c.Completed+c.Failed+c.Cancelled || gauge.current.Load() != 0 {
		t.Errorf("tasks are pending after the loop: %+v", c)
	}
}

func TestMapSeqYieldsTheResultsBeforeAPanic(t *testing.T) {
	p := startPool(t, Config{OnPanic: ignoreExpectedPanic})
	resultCount, lastErr := 0, error(nil)
	for _, err := range p.MapSeq(background, countTo(5000), func(_ *Task, item int) (int, error) {
		if item == 4000 {
			panicWithBoom()
		}
		return item, nil
	}) {
		resultCount, lastErr = resultCount+1, err
	}
	if _, isPanic := errors.AsType[*PanicError](lastErr); !isPanic || resultCount != 4001 {
		t.Errorf("%d results, the last with the error %v", resultCount, lastErr)
	}
}

func TestGroupLimitCountsBlockedTasks(t *testing.T) {
	const limit = 3
	p := startPoolOn(t, newMachine(2), Config{})
	g, released := p.Group(background), make(chan struct{})
	g.SetLimit(limit)
	var gauge concurrencyGauge
	task := func(task *Task) error {
		gauge.track(func() { task.Blocking(func() { <-released }) })
		return nil
	}
	for range limit {
		g.Go(task)
	}
	waitUntil(t, p, "the tasks block", func(s Stats) bool { return s.Blocked == limit })
	if g.TryGo(task) {
		t.Error("TryGo exceeded the limit")
	}
	close(released)
	for range 500 {
		g.Go(task)
	}
	requireNoError(t, g.Wait())
	if gauge.peak.Load() != limit || p.Counters().Completed != 500+limit {
		t.Errorf("%d tasks ran at once: %+v", gauge.peak.Load(), p.Counters())
	}
}

func TestGroupWithALimitOfZeroFails(t *testing.T) {
	g := startPool(t, Config{}).Group(background)
	g.SetLimit(0)
	g.Go(noopTask)
	if err := g.Wait(); !errors.Is(err, errZeroLimit) {
		t.Errorf("Wait = %v", err)
	}
}
