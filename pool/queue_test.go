package pool

import (
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"
)

func TestQueueIsFirstInFirstOutAcrossRingsAndWrapAround(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var q queue
		q.init(math.MaxUint64 - 1 - positionStep*rapid.Uint64Range(0, 20).Draw(t, "before wrapping"))
		var expected []*job
		t.Repeat(map[string]func(*rapid.T){
			"push": func(*rapid.T) {
				expected = append(expected, new(job))
				q.push(jobEntry(expected[len(expected)-1]))
			},
			"pop": func(t *rapid.T) {
				e, found := q.pop()
				if found != (len(expected) > 0) || found && e.asJob() != expected[0] {
					t.Fatalf("popped %v, %v with %d queued", e, found, len(expected))
				}
				if found {
					expected = expected[1:]
				}
			},
			"replace": func(*rapid.T) { q.replaceRing(q.producerRing.Load(), initialRingSize) },
			"": func(t *rapid.T) {
				if q.depth() != len(expected) {
					t.Fatalf("depth %d with %d queued", q.depth(), len(expected))
				}
			},
		})
	})
}

// checkEachJobIsTakenOnce has three threads each fill its own container and take from it and from the next.
func checkEachJobIsTakenOnce(t *testing.T, put func(own int, j *job), take func(own, from int) *job) {
	const threads, each = 3, 30_000
	var taken, twice atomic.Int64
	count := func(j *job) {
		if j == nil {
			runtime.Gosched()
			return
		}
		taken.Add(1)
		if j.claimed.Swap(true) {
			twice.Add(1)
		}
	}
	var all sync.WaitGroup
	for own := range threads {
		all.Go(func() {
			for i := range each {
				put(own, new(job))
				if i%2 == 1 {
					count(take(own, (own+1)%threads))
					count(take(own, own))
				}
			}
		})
	}
	all.Wait()
	for own := range threads {
		for j := take(own, own); j != nil; j = take(own, own) {
			count(j)
		}
	}
	if taken.Load() != threads*each || twice.Load() != 0 {
		t.Errorf("took %d of %d, and %d twice", taken.Load(), threads*each, twice.Load())
	}
}

func TestQueueRaceOnTinyRingsNearWrapAround(t *testing.T) {
	var queues [3]queue
	for i := range queues {
		queues[i].init(math.MaxUint64 - 1 - positionStep*1000)
	}
	checkEachJobIsTakenOnce(t, func(own int, j *job) {
		q := &queues[queues[own].dequeueCount()%3] // so that producers contend too
		q.push(jobEntry(j))
		if r := q.producerRing.Load(); len(r.slots) > initialRingSize {
			q.replaceRing(r, initialRingSize)
		}
	}, func(_, from int) *job {
		e, _ := queues[from].pop()
		return e.asJob()
	})
}

func TestDequeRaceBetweenOwnerAndThief(t *testing.T) {
	var deques [3]deque
	for i := range deques {
		deques[i].init()
	}
	checkEachJobIsTakenOnce(t, func(own int, j *job) { deques[own].push(j) }, func(own, from int) *job {
		if own == from {
			return deques[own].pop()
		}
		return deques[from].steal()
	})
}

func TestQueueReleasesCompletedTasks(t *testing.T) {
	p := startPool(t, withOneWorker(Config{}))
	release := blockWorkers(t, p, 1)
	freed := make(chan struct{})
	func() {
		captured := new([64]byte)
		runtime.AddCleanup(captured, func(freed chan struct{}) { close(freed) }, freed)
		for range 4 * maxIdleRingSize {
			requireNoError(t, p.Submit(func() { captured[0]++ }))
		}
	}()
	release()
	waitUntil(t, p, "the closure is freed and the rings shrink", func(Stats) bool {
		runtime.GC()
		for i := range p.cpuQueues {
			if len(p.cpuQueues[i].byPriority[Normal].consumerRing.Load().slots) > maxIdleRingSize {
				return false
			}
		}
		return isClosed(freed)
	})
}

func TestSubmitDoesNotAllocate(t *testing.T) {
	p := startPool(t, Config{})
	if allocations := testing.AllocsPerRun(50_000, func() { _ = p.Submit(func() {}) }); allocations > 0 {
		t.Errorf("%v allocations a task", allocations)
	}
}
