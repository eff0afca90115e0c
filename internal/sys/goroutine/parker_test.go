package goroutine

import (
	"context"
	"runtime"
	"runtime/pprof"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
)

func TestParkerOrdersAlternatingWrites(t *testing.T) {
	const roundCount = 100_000
	var request, reply Parker
	var responder sync.WaitGroup
	defer responder.Wait()
	count := 0
	responder.Go(func() {
		for range roundCount {
			request.Park()
			count++
			reply.Unpark()
		}
	})
	for round := range roundCount {
		request.Unpark()
		reply.Park()
		if count != round+1 {
			t.Errorf("count = %d after round %d, expected %d", count, round, round+1)
		}
	}
}

// If this fails on a new release of Go, update reasonCond from runtime2.go.
func TestParkerHoldsOneTokenAndWaitsLikeACond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var parker Parker
		var id int64
		returnCount := 0
		parker.Unpark()
		parker.Unpark()
		go func() {
			id = parseCurrentID()
			for range 2 {
				parker.Park()
				returnCount++
			}
		}()
		synctest.Wait()
		stacks := make([]byte, 1<<20)
		stacks = stacks[:runtime.Stack(stacks, true)]
		if header := "goroutine " + strconv.FormatInt(id, 10) + " [sync.Cond.Wait"; returnCount != 1 || !strings.Contains(string(stacks), header) {
			t.Errorf("Park returned %d times, expected once, and %q in:\n%s", returnCount, header, stacks)
		}
		parker.Unpark()
	})
}

func TestHasProfilerLabels(t *testing.T) {
	pprof.Do(context.Background(), pprof.Labels("request", "a"), func(context.Context) {
		if !HasProfilerLabels() {
			t.Error("HasProfilerLabels() = false inside pprof.Do")
		}
	})
	if HasProfilerLabels() {
		t.Error("HasProfilerLabels() = true after pprof.Do")
	}
}
