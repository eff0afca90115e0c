// Bench compares the pool with other Go pools, and prints Markdown tables.
//
// The features suite times each part of the API, and some application workloads, against the best of
// pond, ants, conc and errgroup. The isolated suite measures latency, idle cost, memory and the
// blocking mix, each in a separate process, so that no pool inherits another's threads or heap.
// Rounds are interleaved, so that noise affects all pools equally.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/panjf2000/ants/v2"
)

const measurementTimeout = 10 * time.Second

func main() {
	suite := flag.String("suite", "features", "features or isolated")
	only := flag.String("only", "", "run the workloads that match this `regexp`")
	with := flag.String("with", "", "run the pools that match this `regexp`")
	rounds := flag.Int("rounds", 7, "measurements for each median")
	flag.Parse()
	log.SetFlags(0)
	if flag.NArg() == 3 {
		measureInProcess(flag.Args())
		return
	}
	workloadPattern, err := regexp.Compile(*only)
	exitOnError(err)
	poolPattern, err := regexp.Compile(*with)
	exitOnError(err)
	fmt.Printf("%s %s/%s, %d CPUs, medians of %d rounds\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), *rounds)
	switch *suite {
	case "features":
		ants.Release() // importing ants starts a default pool
		printFeatures(workloadPattern, poolPattern, *rounds)
	case "isolated":
		printIsolatedWorkloads(workloadPattern, poolPattern, *rounds)
	default:
		log.Fatalf("-suite must be features or isolated, not %q", *suite)
	}
}

func printIsolatedWorkloads(workloadPattern, poolPattern *regexp.Regexp, roundCount int) {
	for workloadIndex, work := range workloads {
		if !workloadPattern.MatchString(work.name) {
			continue
		}
		var rows []row
		for implementationIndex, candidate := range implementations {
			if poolPattern.MatchString(candidate.name) {
				rows = append(rows, selectBestWorkerCount(workloadIndex, implementationIndex))
			}
		}
		for range roundCount {
			for i := range rows {
				rows[i].measure(workloadIndex)
			}
		}
		printTable(work, rows)
	}
}

func exitOnError(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// row holds the results of one implementation with one worker count on one workload.
type row struct {
	implementationIndex, workerCount int
	runs                             [][]float64
	failed                           bool
}

// selectBestWorkerCount measures each worker count of an implementation, and returns a row for the one
// with the lowest first metric.
func selectBestWorkerCount(workloadIndex, implementationIndex int) row {
	sizes := implementations[implementationIndex].workerCounts
	best := row{implementationIndex: implementationIndex, workerCount: sizes[0], failed: len(sizes) > 1}
	if len(sizes) == 1 {
		return best
	}
	for _, size := range sizes {
		trial := row{implementationIndex: implementationIndex, workerCount: size}
		trial.measure(workloadIndex)
		if !trial.failed && (best.failed || trial.computeMedian(0) < 2*best.computeMedian(0)) {
			trial.measure(workloadIndex) // within 2x of the best: repeat to reduce noise
			trial.measure(workloadIndex)
		}
		if !trial.failed && (best.failed || trial.computeMedian(0) < best.computeMedian(0)) {
			best = trial
		}
	}
	best.runs = nil
	return best
}

func (r *row) measure(workloadIndex int) {
	if r.failed {
		return
	}
	executable, err := os.Executable()
	exitOnError(err)
	ctx, cancel := context.WithTimeout(context.Background(), measurementTimeout)
	defer cancel()
	out, err := exec.CommandContext(ctx, executable, strconv.Itoa(workloadIndex), strconv.Itoa(r.implementationIndex), strconv.Itoa(r.workerCount)).Output()
	var metrics []float64
	r.failed = err != nil || json.Unmarshal(out, &metrics) != nil
	r.runs = append(r.runs, metrics)
}

func (r *row) computeMedian(metricIndex int) float64 {
	var values []float64
	for _, run := range r.runs {
		values = append(values, run[metricIndex])
	}
	return computeQuantile(values, 0.5)
}

func computeQuantile[T float64 | time.Duration](values []T, q float64) T {
	slices.Sort(values)
	return values[int(q*float64(len(values)))]
}

func measureInProcess(args []string) {
	var n [3]int
	for i, arg := range args {
		var err error
		n[i], err = strconv.Atoi(arg)
		exitOnError(err)
	}
	ants.Release() // importing ants starts a default pool, whose timers would affect every measurement
	work := workloads[n[0]]
	exitOnError(json.NewEncoder(os.Stdout).Encode(work.run(implementations[n[1]].start(n[2], work.queueSize))))
}
