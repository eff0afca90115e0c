package traced

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/schedule"
	"github.com/tpviz/tpviz/internal/sys/perf"
	"github.com/tpviz/tpviz/internal/sys/procstat"
)

const (
	// Recording a switch costs its thread up to 3 µs, so this rate for each CPU in use costs 4.5%.
	maxSwitchRate = 15_000
	maxFDCount    = 1 << 14

	rateWindow = 500 * time.Millisecond
	retryDelay = 2 * time.Second
	// maxClockSkew is how far the source's clock may fall behind before it counts as suspended.
	maxClockSkew = time.Second
)

// tracer starts and stops a perf session as requested, and as the budgets allow.
type tracer struct {
	latest     *sample.Sample
	rateStart  *sample.Sample
	switchRate float64 // of the target, for each CPU that it uses; at least one is assumed

	collector *collector // nil unless tracing
	converter *converter
	offset    time.Duration // from the source's clock to perf's

	avoidsCPUWide bool // the rest of the machine switches too often
	failure       *sample.Unavailable
	retryTime     time.Duration
}

// update returns the schedule since the last sample, or why there is none.
func (t *tracer) update(info sample.Info, s *sample.Sample, isRequested bool) (*schedule.Batch, *sample.Unavailable) {
	offset := perf.Now() - s.At
	t.latest = s
	t.measureSwitchRate(s)
	var batch *schedule.Batch
	if t.collector != nil {
		// The smallest offset is that of the sample that was delivered soonest.
		t.offset = min(t.offset, offset)
		isOverMachineBudget := t.collector.isCPUWide && t.collector.measureSwitchRate() > maxSwitchRate*float64(len(info.Topology.CPUs))
		t.avoidsCPUWide = t.avoidsCPUWide || isOverMachineBudget
		mustStop := !isRequested || t.switchRate > maxSwitchRate || isOverMachineBudget
		if offset-t.offset <= maxClockSkew {
			batch = t.converter.convert(t.collector.take(), t.offset, s, mustStop)
		}
		if mustStop || offset-t.offset > maxClockSkew {
			t.stop()
		}
	}
	switch {
	case !isRequested:
		t.failure, t.retryTime = nil, 0
	case t.switchRate > maxSwitchRate:
		t.failure, t.retryTime = &sample.Unavailable{
			Reason: fmt.Sprintf("tracing %.0f thread switches a second for each CPU would slow the target by over 5%%; the limit is %d", t.switchRate, maxSwitchRate),
			Remedy: "lower the load; tracing resumes by itself",
		}, s.At+retryDelay
	case t.collector == nil && s.At >= t.retryTime:
		t.failure, t.retryTime = t.start(info, s, offset), s.At+retryDelay
	}
	return batch, t.failure
}

func (t *tracer) measureSwitchRate(s *sample.Sample) {
	if t.rateStart != nil {
		from, to, elapsed := t.rateStart.Process, s.Process, s.At-t.rateStart.At
		isFirstEstimate := t.rateStart.At < rateWindow && elapsed > 0
		if elapsed < rateWindow && !isFirstEstimate {
			return
		}
		// Over a short time, a burst such as the start of the threads is spread over a whole window.
		busyTime := max(elapsed, time.Duration(to.CPUTime-from.CPUTime), rateWindow/5)
		t.switchRate = float64(to.Switches-max(from.Switches, 0)) / busyTime.Seconds()
	}
	t.rateStart = &sample.Sample{At: s.At, Process: s.Process}
}

// start traces whole CPUs where that is allowed, since only that shows who else runs on them.
func (t *tracer) start(info sample.Info, s *sample.Sample, offset time.Duration) *sample.Unavailable {
	cpuIDs := info.Topology.Online()
	var session *perf.Session
	if !t.avoidsCPUWide {
		session, _ = perf.OpenCPUWide(cpuIDs) // OpenThreads reports what both lack
	}
	isCPUWide := session != nil
	if !isCPUWide {
		tids := listTIDs(info, s)
		var fdLimit unix.Rlimit
		_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &fdLimit) // cannot fail
		if fdCount, maxCount := uint64(len(tids)*len(cpuIDs)), min(fdLimit.Cur/2, maxFDCount); fdCount > maxCount {
			return &sample.Unavailable{
				Reason: fmt.Sprintf("tracing %d threads on %d CPUs would take %d file descriptors; the limit is %d", len(tids), len(cpuIDs), fdCount, maxCount),
				Remedy: "sudo tpviz, which takes one for each CPU",
			}
		}
		var err error
		session, err = perf.OpenThreads(tids, cpuIDs)
		if err != nil {
			return explainFailure(err)
		}
	}
	t.offset, t.collector = offset, startCollector(session, isCPUWide)
	t.converter = newConverter(info, s, perf.Now()-offset, isCPUWide, readThreadName)
	return nil
}

func (t *tracer) flush() *schedule.Batch {
	if t.collector == nil {
		return nil
	}
	defer t.stop()
	last := *t.latest
	if last.Quota != nil {
		last.Quota = &sample.Quota{Period: last.Quota.Period} // without the periods that are already classified
	}
	return t.converter.convert(t.collector.take(), t.offset, &last, true)
}

func (t *tracer) stop() {
	if t.collector != nil {
		t.collector.close()
		t.collector, t.converter, t.retryTime = nil, nil, 0
	}
}

// listTIDs includes the threads that are no workers, because they start the future ones.
func listTIDs(info sample.Info, s *sample.Sample) []int {
	tids, _ := procstat.ListNumberedEntries(fmt.Sprintf("/proc/%d/task", info.PID), 0)
	if !info.Kind.Traits().ObservesTasks { // otherwise they are all in that process, perhaps under other IDs
		for i := range s.Workers {
			tids = append(tids, s.Workers[i].TID)
		}
	}
	slices.Sort(tids)
	return slices.Compact(tids)
}

func readThreadName(tid int32) string {
	name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", tid))
	return strings.TrimSuffix(string(name), "\n")
}

func explainFailure(err error) *sample.Unavailable {
	setting, _ := os.ReadFile("/proc/sys/kernel/perf_event_paranoid")
	switch level := strings.TrimSpace(string(setting)); {
	case errors.Is(err, unix.EACCES) && (level == "3" || level == "4"):
		return &sample.Unavailable{Reason: "kernel.perf_event_paranoid is " + level, Remedy: "sudo sysctl kernel.perf_event_paranoid=2, or sudo tpviz"}
	case errors.Is(err, unix.EACCES):
		return &sample.Unavailable{Reason: "perf may not trace another user's process", Remedy: "sudo tpviz"}
	case errors.Is(err, fs.ErrPermission):
		return &sample.Unavailable{Reason: "perf_event_open is blocked, as by a container's seccomp profile", Remedy: "run tpviz on the host, or give the container CAP_PERFMON"}
	}
	return &sample.Unavailable{Reason: err.Error()}
}
