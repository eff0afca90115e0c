package traced

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/schedule"
	"github.com/tpviz/tpviz/internal/sys/perf"
)

// maxKnownThreads bounds the cache of names on a machine that keeps starting threads.
const maxKnownThreads = 1 << 16

// workerNamePrefix identifies a worker of tpviz's own pools that exits before a sample lists it.
const workerNamePrefix = "tpviz-w"

// converter turns perf records into batches.
type converter struct {
	info      sample.Info
	isCPUWide bool
	readName  func(tid int32) string

	recorder   *schedule.Recorder
	cpus       map[int32]*cpuState
	threads    map[int32]*threadInfo
	ownPIDs    map[int32]bool
	freezes    freezeFinder
	startClock map[int]sample.Nanos // by TID, the CPU time of each worker that has had no record yet
	startTime  time.Duration
}

type cpuState struct {
	runningTID int32 // or 0
	lastTime   time.Duration
}

type threadInfo struct {
	name      string
	pid       int32
	isWorker  bool
	hasRecord bool
}

func newConverter(info sample.Info, s *sample.Sample, start time.Duration, isCPUWide bool, readName func(int32) string) *converter {
	c := &converter{
		info: info, isCPUWide: isCPUWide, readName: readName, recorder: schedule.NewRecorder(start), startTime: start,
		cpus: map[int32]*cpuState{}, threads: map[int32]*threadInfo{}, ownPIDs: map[int32]bool{}, startClock: map[int]sample.Nanos{},
	}
	for i := range s.Workers {
		c.startClock[s.Workers[i].TID] = s.Workers[i].CPUTime
	}
	return c
}

// convert returns the schedule that is complete as of s, or nil. offset converts the records' times
// to the source's clock. isLast also returns the period that has not ended.
func (c *converter) convert(records []perf.Record, offset time.Duration, s *sample.Sample, isLast bool) *schedule.Batch {
	slices.SortStableFunc(records, func(a, b perf.Record) int { return cmp.Compare(a.Time, b.Time) })
	for _, record := range records {
		c.addRecord(record, record.Time-offset)
	}
	c.addWorkers(s)
	end := c.freezes.update(c.recorder, s, c.isOwnThread, c.isCPUWide)
	if isLast {
		end = s.At
	}
	if end <= c.recorder.Start() {
		return nil
	}
	batch := c.recorder.Flush(end, func(tid int32) schedule.Thread {
		return schedule.Thread{TID: tid, Name: cmp.Or(c.getName(tid), "exited"), IsOther: !c.isOwnThread(tid)}
	})
	c.freezes.markThrottled(batch)
	if isLast && s.Quota != nil { // a wait that outlasts the last period's end may be a freeze
		batch.Spans = slices.DeleteFunc(batch.Spans, func(span schedule.Span) bool { return span.State == schedule.Runnable && span.End == end })
	}
	batch.SeesOtherProcesses = c.isCPUWide
	if len(c.threads) > maxKnownThreads {
		clear(c.threads)
	}
	return batch
}

func (c *converter) getThread(tid int32) *threadInfo {
	if c.threads[tid] == nil {
		c.threads[tid] = &threadInfo{}
	}
	return c.threads[tid]
}

func (c *converter) getName(tid int32) string {
	thread := c.getThread(tid)
	if thread.name == "" {
		thread.name = c.readName(tid)
	}
	return thread.name
}

func (c *converter) isOwnThread(tid int32) bool {
	thread := c.getThread(tid)
	if !c.info.Kind.Traits().ObservesTasks {
		return thread.isWorker || c.ownPIDs[thread.pid] || !c.isCPUWide
	}
	return thread.isWorker || int(thread.pid) == c.info.PID && strings.HasPrefix(c.getName(tid), workerNamePrefix)
}

func (c *converter) addRecord(record perf.Record, at time.Duration) {
	cpu := c.cpus[record.CPU]
	if cpu == nil {
		cpu = &cpuState{lastTime: c.startTime}
		c.cpus[record.CPU] = cpu
	}
	setState := func(at time.Duration, tid int32, state schedule.State) {
		if tid > 0 {
			c.recorder.SetState(at, tid, record.CPU, state, schedule.NoTask)
		}
	}
	switch record.Kind {
	case perf.Renamed:
		c.getThread(record.TID).name = record.Name
		return
	case perf.Lost:
		c.recorder.AddLoss(schedule.Interval{Start: cpu.lastTime, End: at}, record.LostCount)
		setState(cpu.lastTime, cpu.runningTID, schedule.Sleeping)
		*cpu = cpuState{lastTime: at}
		return
	}
	thread := c.getThread(record.TID)
	_, wasThere := c.startClock[int(record.TID)]
	if record.Kind != perf.SwitchIn && !thread.hasRecord && (wasThere || cpu.lastTime == c.startTime) {
		setState(cpu.lastTime, record.TID, schedule.Running) // since before the first record
	}
	thread.pid, thread.hasRecord = record.PID, true
	delete(c.startClock, int(record.TID))
	if cpu.runningTID != record.TID { // an exiting thread's last record has no TID
		setState(at, cpu.runningTID, schedule.Sleeping)
	}
	*cpu = cpuState{lastTime: at}
	switch record.Kind {
	case perf.SwitchIn:
		cpu.runningTID = record.TID
		setState(at, record.TID, schedule.Running)
	case perf.Preempted:
		setState(at, record.TID, schedule.Runnable)
	default:
		setState(at, record.TID, schedule.Sleeping)
	}
}

// addWorkers takes the names of s's workers, and finds those that have run without a single switch.
func (c *converter) addWorkers(s *sample.Sample) {
	for i := range s.Workers {
		w := &s.Workers[i]
		thread := c.getThread(int32(w.TID))
		thread.name, thread.isWorker = w.Name, true
		if thread.pid > 0 {
			c.ownPIDs[thread.pid] = true
		}
		startClock, hasNoRecord := c.startClock[w.TID]
		if hasNoRecord && startClock >= 0 && w.LastCPU >= 0 && time.Duration(w.CPUTime-startClock) > max((s.At-c.startTime)/2, 10*time.Millisecond) {
			c.addRecord(perf.Record{Kind: perf.SwitchIn, TID: int32(w.TID), CPU: int32(w.LastCPU)}, c.startTime)
		}
	}
}
