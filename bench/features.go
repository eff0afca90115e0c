package main

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"runtime"
	"slices"
	"time"
)

const (
	// defaultMaxThreads is tpviz's default, which the other libraries get where tasks block.
	defaultMaxThreads = 256
	// maxFeatureDuration ends a slow feature early, after at least minRoundCount rounds.
	maxFeatureDuration = 4 * time.Second
	minRoundCount      = 3
)

// feature is a workload that every library runs in this process, in interleaved rounds.
type feature struct {
	name           string
	operationCount int
	workerCounts   []int  // for the other libraries; the default is cpuCount and defaultMaxThreads
	queueSize      int    // 0 for each library's default
	excluded       string // a regular expression for the libraries that cannot run it
	isUnranked     bool   // tpviz does more than its peer, so the row is left out of the mean
	run            func(session)
}

// contender is one library with one worker count, and its measurements per operation.
type contender struct {
	library
	workerCount              int
	nanoseconds, allocations []float64
}

func (c *contender) getTime() float64 { return computeQuantile(c.nanoseconds, 0.5) }

func (c *contender) measure(f feature) {
	s := c.open(c.workerCount, f.queueSize)
	defer s.close()
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	start := time.Now()
	f.run(s)
	elapsed := time.Since(start)
	runtime.ReadMemStats(&after)
	c.nanoseconds = append(c.nanoseconds, float64(elapsed)/float64(f.operationCount))
	c.allocations = append(c.allocations, float64(after.Mallocs-before.Mallocs)/float64(f.operationCount))
}

func listContenders(f feature, libraryPattern *regexp.Regexp) (contenders []*contender) {
	for _, l := range libraries {
		if !libraryPattern.MatchString(l.name) || f.excluded != "" && regexp.MustCompile(f.excluded).MatchString(l.name) {
			continue
		}
		workerCounts := f.workerCounts
		if l.role == subject || l.name == "goroutines" {
			workerCounts = []int{0}
		} else if workerCounts == nil {
			workerCounts = []int{cpuCount, defaultMaxThreads}
		}
		for _, workerCount := range workerCounts {
			contenders = append(contenders, &contender{library: l, workerCount: workerCount})
		}
	}
	return contenders
}

// measureFeature returns the contenders, fastest first. An unmeasured round warms the caches, and
// drops each peer and baseline that is three times slower than the best of its role.
func measureFeature(f feature, libraryPattern *regexp.Regexp, roundCount int) []*contender {
	contenders := listContenders(f, libraryPattern)
	bestByRole := map[role]float64{}
	for _, c := range contenders {
		c.measure(f)
		bestByRole[c.role] = min(cmp.Or(bestByRole[c.role], math.Inf(1)), c.getTime())
	}
	contenders = slices.DeleteFunc(contenders, func(c *contender) bool { return c.role != subject && c.getTime() > 3*bestByRole[c.role] })
	for _, c := range contenders {
		c.nanoseconds, c.allocations = nil, nil
	}
	start := time.Now()
	for round := 0; round < roundCount && (round < minRoundCount || time.Since(start) < maxFeatureDuration); round++ {
		for i := range contenders {
			contenders[(i+round)%len(contenders)].measure(f)
		}
	}
	slices.SortFunc(contenders, func(a, b *contender) int { return cmp.Compare(a.getTime(), b.getTime()) })
	return contenders
}

func formatDuration(nanoseconds float64) string {
	switch {
	case nanoseconds < 1e3:
		return formatValue(nanoseconds) + " ns"
	case nanoseconds < 1e6:
		return formatValue(nanoseconds/1e3) + " µs"
	}
	return formatValue(nanoseconds/1e6) + " ms"
}

// findFastest returns nil if no contender matches.
func findFastest(contenders []*contender, matches func(*contender) bool) *contender {
	if i := slices.IndexFunc(contenders, matches); i >= 0 {
		return contenders[i]
	}
	return nil
}

func (c *contender) formatCell() string {
	switch {
	case c == nil:
		return ""
	case c.role == subject:
		return formatDuration(c.getTime())
	case c.workerCount <= 1:
		return fmt.Sprintf("%s (%s)", formatDuration(c.getTime()), c.name)
	}
	return fmt.Sprintf("%s (%s, %d)", formatDuration(c.getTime()), c.name, c.workerCount)
}

// printFeatures prints one row for each feature, and the geometric means of the ratios.
func printFeatures(featurePattern, libraryPattern *regexp.Regexp, roundCount int) {
	fmt.Print("\nTimes are per operation. A ratio is tpviz's time over the best library's: below 1, tpviz is faster.\n\n",
		"| Workload | Best library (workers) | tpviz | Ratio | Allocations | Pinned threads | Ratio | No library |\n|---|--:|--:|--:|--:|--:|--:|--:|\n")
	var logRatios [2][]float64
	for _, f := range slices.Concat(listAPIWorkloads(), listApplicationWorkloads()) {
		if !featurePattern.MatchString(f.name) {
			continue
		}
		contenders := measureFeature(f, libraryPattern, roundCount)
		bestPeer := findFastest(contenders, func(c *contender) bool { return c.role == peer })
		var times, ratios, allocations [2]string
		for i, l := range libraries[:2] {
			c := findFastest(contenders, func(c *contender) bool { return c.name == l.name })
			if c == nil || bestPeer == nil {
				times[i] = c.formatCell()
				continue
			}
			ratio := c.getTime() / bestPeer.getTime()
			times[i], ratios[i], allocations[i] = c.formatCell(), fmt.Sprintf("%.2f", ratio), fmt.Sprintf("%.1f", computeQuantile(c.allocations, 0.5))
			if !f.isUnranked {
				logRatios[i] = append(logRatios[i], math.Log(ratio))
			}
		}
		if f.isUnranked {
			f.name += " (not in the mean)"
		}
		bestBaseline := findFastest(contenders, func(c *contender) bool { return c.role == baseline })
		fmt.Printf("| %s | %s | %s | %s | %s | %s | %s | %s |\n",
			f.name, bestPeer.formatCell(), times[0], ratios[0], allocations[0], times[1], ratios[1], bestBaseline.formatCell())
	}
	fmt.Printf("| **Geometric mean** | | | %s | | | %s | |\n", formatGeometricMean(logRatios[0]), formatGeometricMean(logRatios[1]))
}

func formatGeometricMean(logarithms []float64) string {
	if len(logarithms) == 0 {
		return ""
	}
	sum := 0.0
	for _, logarithm := range logarithms {
		sum += logarithm
	}
	return fmt.Sprintf("**%.2f**", math.Exp(sum/float64(len(logarithms))))
}
