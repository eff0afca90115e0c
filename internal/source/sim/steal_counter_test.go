package sim

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/topology"
)

func TestStealCounterMatchesAMapAndKeepsEarlierTables(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cpuIDs := rapid.SampledFrom([]int{0, 1, 255, 256, 257, 1023, topology.MaxID})
		var counter stealCounter
		var actual, expected [][]sample.Steal
		countByPair := map[[2]int]sample.Count{}
		for range 5 {
			for range rapid.IntRange(0, 30).Draw(t, "steals") {
				thief, victim := cpuIDs.Draw(t, "thief"), cpuIDs.Draw(t, "victim")
				counter.add(thief, victim)
				countByPair[[2]int{thief, victim}]++
			}
			var table []sample.Steal
			for pair, count := range countByPair {
				table = append(table, sample.Steal{Thief: int32(pair[0]), Victim: int32(pair[1]), Tasks: count})
			}
			slices.SortFunc(table, sample.CompareSteals)
			actual, expected = append(actual, counter.merge()), append(expected, table)
		}
		if !slices.EqualFunc(actual, expected, slices.Equal) {
			t.Fatalf("the tables are %v, expected %v", actual, expected)
		}
	})
}
