package process

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sys/procstat"
)

func TestPoolNames(t *testing.T) {
	for thread, expected := range map[string]string{
		"pool-1-thread-3": "pool-1-thread", "pool-2-thread-1": "pool-2-thread", "pool-10-thread-": "pool-10-thread",
		"GC Thread#0": "GC Thread", "C2 CompilerThre": "C2 CompilerThre", "http-nio-8080-e": "http-nio-8080-e",
		".NET TP Worker": ".NET TP Worker", "tpviz-w12": "tpviz-w", "shard-7-io": "shard-*-io", "42": "unnamed", "": "unnamed",
	} {
		if actual := derivePoolName(thread); actual != expected {
			t.Errorf("%q is in %q, expected %q", thread, actual, expected)
		}
	}
}

func TestThreadTableTracksStartExitAndRename(t *testing.T) {
	name := rapid.Custom(func(t *rapid.T) string {
		return fmt.Sprintf("p%dx-%d", rapid.IntRange(0, 300).Draw(t, "pool"), rapid.IntRange(0, 9).Draw(t, "number"))
	})
	rapid.Check(t, func(t *rapid.T) {
		r := newThreadTable("program")
		processes := []*trackedProcess{{Reader: &procstat.Reader{}}}
		var threads []*procstat.Thread
		owners := map[[2]int]*procstat.Thread{}
		var before sample.Sample
		for round := range 20 {
			threads = slices.DeleteFunc(threads, func(*procstat.Thread) bool { return rapid.IntRange(0, 4).Draw(t, "exit") == 0 })
			byTID := map[int]*procstat.Thread{}
			for _, thread := range threads {
				byTID[thread.TID] = thread
				if rapid.IntRange(0, 4).Draw(t, "rename") == 0 {
					thread.Name = name.Draw(t, "name")
				}
			}
			for _, tid := range rapid.SliceOfN(rapid.IntRange(1, 60), 0, 30).Draw(t, "new") {
				if byTID[tid] == nil {
					byTID[tid] = &procstat.Thread{TID: tid, Name: name.Draw(t, "name"), State: 'R'}
					threads = append(threads, byTID[tid])
				}
			}
			var s sample.Sample
			processes[0].threads = threads
			r.update(processes, time.Duration(round))
			r.assignGroups(processes, time.Duration(round))
			r.copyTo(&s)
			if len(s.Workers) != len(threads) || len(s.Pools) > maxPoolCount || len(s.Events) > 16 {
				t.Fatalf("%d workers for %d threads, in %d pools", len(s.Workers), len(threads), len(s.Pools))
			}
			for i, pool := range before.Pools {
				if s.Pools[i].Name != pool.Name || s.Pools[i].Created < pool.Created {
					t.Fatalf("pool %d went from %+v to %+v", i, pool, s.Pools[i])
				}
			}
			previous := [2]int{-1, -1}
			for _, w := range s.Workers {
				key := [2]int{w.Pool, w.ID}
				if owner := owners[key]; owner != nil && owner != byTID[w.TID] || slices.Compare(previous[:], key[:]) >= 0 {
					t.Fatalf("worker %v is reused or out of order", key)
				}
				if pool := s.Pools[w.Pool].Name; pool != derivePoolName(w.Name) && pool != overflowPoolName {
					t.Fatalf("%s is in %s", w.Name, pool)
				}
				owners[key], previous = byTID[w.TID], key
			}
			before = s
		}
	})
}
