package sched

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestWorkerStackMatchesASlice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		layout := drawLayout(t)
		cpus := rapid.IntRange(0, layout.Len()-1)
		var workers, expected []*Worker[int]
		for id := range 8 {
			workers = append(workers, new(NewWorker[int](id, cpus.Draw(t, "home"))))
		}
		stack := newWorkerStack[int](layout)
		for range 50 {
			w, action := rapid.SampledFrom(workers).Draw(t, "worker"), rapid.IntRange(0, 3).Draw(t, "action")
			switch {
			case action == 0:
				stack.remove(w)
				expected = Remove(expected, w)
			case action == 1 && len(expected) > 0:
				cpu, newest := cpus.Draw(t, "cpu"), expected[len(expected)-1]
				for _, w := range expected {
					if w.Home() == cpu {
						newest = w
					}
				}
				if actual := stack.popNewest(cpu); actual != newest {
					t.Fatalf("popNewest(%d) returned worker %d, expected %d", cpu, actual.ID, newest.ID)
				}
				expected = Remove(expected, newest)
			case !slices.Contains(expected, w):
				stack.push(w)
				expected = append(expected, w)
			}
			var actual []*Worker[int]
			for w := stack.all.oldest; w != nil; w = w.links[poolList].newer {
				actual = append(actual, w)
			}
			if !slices.Equal(actual, expected) || stack.count != len(expected) {
				t.Fatalf("the stack has count %d and workers %v, expected %v", stack.count, actual, expected)
			}
		}
	})
}
