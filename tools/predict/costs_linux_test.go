package main

// These benchmarks measure the simulator's costs on the host. Each metric is named after the field
// of cost.Model that it stands for.

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sched"
	"github.com/tpviz/tpviz/internal/source/live"
	"github.com/tpviz/tpviz/internal/sys/cpuclock"
	"github.com/tpviz/tpviz/internal/sys/osthread"
	"github.com/tpviz/tpviz/internal/workload"
	"github.com/tpviz/tpviz/scenarios"
	"github.com/tpviz/tpviz/topology"
)

// idleDuration is long enough for a CPU to go idle.
const idleDuration = 500 * time.Microsecond

// runOnPinnedThreads runs functions[i] on a thread pinned to the allowed CPU at cpuIndexes[i].
func runOnPinnedThreads(b *testing.B, cpuIndexes []int, functions ...func()) {
	cpus := osthread.ReadProcessAffinity()
	if len(cpus) < 2 {
		b.Skip("needs two CPUs")
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(len(cpus) + 8))
	var done sync.WaitGroup
	for i, f := range functions {
		done.Add(1)
		osthread.Go("measure", func(t *osthread.Thread) {
			defer done.Done()
			if err := t.SetAffinity(cpus[cpuIndexes[i]]); err != nil {
				b.Error(err)
			}
			workload.MinimizeTimerSlack()
			f()
		})
	}
	done.Wait()
}

func readProcessCPUTime() time.Duration { return time.Duration(cpuclock.ReadProcess(os.Getpid())) }
func readThreadCPUTime() time.Duration {
	return time.Duration(cpuclock.ReadThread(osthread.CurrentID()))
}

func computeMedian(times []time.Duration) time.Duration {
	slices.Sort(times)
	return times[len(times)/2]
}

func reportDuration(b *testing.B, name string, d time.Duration) {
	b.ReportMetric(float64(d), "ns/"+name)
}

// measureSleep returns the mean CPU time of a timed sleep and its median wake-up delay.
func measureSleep(b *testing.B) (cpu, late time.Duration) {
	var lateness []time.Duration
	runOnPinnedThreads(b, []int{0}, func() {
		runner, before := workload.NewRunner(), readThreadCPUTime()
		for range b.N {
			deadline := workload.Now() + idleDuration
			runner.Sleep(idleDuration)
			lateness = append(lateness, workload.Now()-deadline)
		}
		cpu = (readThreadCPUTime() - before) / time.Duration(b.N)
	})
	return cpu, computeMedian(lateness)
}

func BenchmarkSleep(b *testing.B) {
	cpu, late := measureSleep(b)
	reportDuration(b, "Wake+Switch", cpu)
	reportDuration(b, "TimerSlack+IdleExit+Wake+Switch", late)
}

// BenchmarkWake wakes a thread on an idle CPU as the pool does, through a channel.
func BenchmarkWake(b *testing.B) {
	var signals, delays []time.Duration
	wakeups := make(chan time.Duration, 1)
	before := readProcessCPUTime()
	runOnPinnedThreads(b, []int{0, 1}, func() {
		runner := workload.NewRunner()
		for range b.N {
			runner.Sleep(idleDuration)
			sent := workload.Now()
			wakeups <- sent
			signals = append(signals, workload.Now()-sent)
		}
		close(wakeups)
	}, func() {
		for sent := range wakeups {
			delays = append(delays, workload.Now()-sent)
		}
	})
	cpuTime := (readProcessCPUTime() - before) / time.Duration(b.N)
	sleep, _ := measureSleep(b)
	reportDuration(b, "Signal", computeMedian(signals))
	reportDuration(b, "Relay", cpuTime-2*sleep-computeMedian(signals))
	reportDuration(b, "until-it-runs", computeMedian(delays))
}

func BenchmarkSwitch(b *testing.B) {
	yields := 100 * b.N
	yield := func() {
		for range yields {
			osthread.Yield()
		}
	}
	runOnPinnedThreads(b, []int{0, 0}, yield, yield)
	reportDuration(b, "Switch", b.Elapsed()/time.Duration(2*yields))
}

func BenchmarkThread(b *testing.B) {
	var creations []time.Duration
	before := readProcessCPUTime()
	for range b.N {
		started, requestTime := make(chan struct{}), workload.Now()
		osthread.Go("measure", func(*osthread.Thread) { close(started) })
		creations = append(creations, workload.Now()-requestTime)
		<-started
	}
	reportDuration(b, "ThreadCreate", computeMedian(creations))
	reportDuration(b, "ThreadStart+ThreadExit", (readProcessCPUTime()-before)/time.Duration(b.N)-computeMedian(creations))
}

// measurePingPong runs action on two CPUs alternately, and returns the mean time of one call and
// hand-off.
func measurePingPong(b *testing.B, iterationCount int, action func()) time.Duration {
	var turn atomic.Int64
	newThreadBody := func(side int64) func() {
		return func() {
			for n := range int64(iterationCount) {
				for turn.Load() != 2*n+side {
					continue
				}
				action()
				turn.Add(1)
			}
		}
	}
	start := workload.Now()
	runOnPinnedThreads(b, []int{0, 1}, newThreadBody(0), newThreadBody(1))
	return (workload.Now() - start) / time.Duration(2*iterationCount)
}

// BenchmarkSteal moves a cache line. A steal moves two: the queue's head, and the task's slot.
func BenchmarkSteal(b *testing.B) {
	reportDuration(b, "Steal", 2*measurePingPong(b, 1000*b.N, func() {}))
}

func BenchmarkTouch(b *testing.B) {
	const kib = 256
	workingSet := make([]byte, kib<<10)
	touch := func() {
		for offset := 0; offset < len(workingSet); offset += 64 {
			workingSet[offset]++
		}
	}
	start := workload.Now()
	for range b.N {
		touch()
	}
	reportDuration(b, "Touch-here", (workload.Now()-start)/time.Duration(b.N*kib))
	reportDuration(b, "Touch-moved", measurePingPong(b, b.N, touch)/kib)
}

// runLive returns the CPU time of the workers, and that of the rest of the process.
func runLive(b *testing.B, text string) (workers, others time.Duration) {
	host, err := topology.Host()
	if err != nil {
		b.Fatal(err)
	}
	file, err := scenarios.Parse("measure.toml", []byte(text))
	if err != nil {
		b.Fatal(err)
	}
	scenario, err := file.Resolve(scenarios.Machine{Topology: host}, scenarios.Overrides{})
	if err != nil {
		b.Fatal(err)
	}
	source, err := live.Open(scenario, host, live.Options{})
	if err != nil {
		b.Fatal(err)
	}
	defer source.Close()
	var last *sample.Sample
	for {
		next, err := source.Next(context.Background(), time.Hour)
		if err != nil {
			break
		}
		last = next
	}
	for _, w := range last.Workers {
		workers += time.Duration(w.CPUTime)
	}
	return workers, time.Duration(last.Process.CPUTime) - workers
}

func BenchmarkTask(b *testing.B) {
	tasks := min(400*b.N, 500_000)
	workers, others := runLive(b, fmt.Sprintf("[pool]\nactive-limit = 1\nqueue-limit = 1000000\n[[load]]\ncount = %d\nsteps = [{ cpu = '2us' }]", tasks))
	reportDuration(b, "Submit", others/time.Duration(tasks))
	reportDuration(b, "Dispatch", workers/time.Duration(tasks)-2*time.Microsecond)
}

// BenchmarkBlockDetector measures the block detector's timed sleep, which dominates the cost of a
// poll.
func BenchmarkBlockDetector(b *testing.B) {
	alarm, err := osthread.NewPreciseTimer()
	if err != nil {
		b.Fatal(err)
	}
	defer alarm.Close()
	before := readProcessCPUTime()
	for range b.N {
		alarm.Set(sched.BacklogPollInterval)
		alarm.Wait()
	}
	reportDuration(b, "DetectorPoll", (readProcessCPUTime()-before)/time.Duration(b.N))
}
