package kernel

import (
	"time"

	"github.com/tpviz/tpviz/internal/schedule"
)

// tracer records the exact schedule. It changes no decision.
type tracer struct {
	recorder *schedule.Recorder // nil while tracing is off
	exited   []*Thread          // since the last flush
}

var scheduleStates = [...]schedule.State{
	stateSleeping: schedule.Sleeping, stateExited: schedule.Sleeping,
	stateRunnable: schedule.Runnable, stateRunning: schedule.Running, stateThrottled: schedule.Throttled,
}

// SetTracing starts or stops recording the schedule.
func (k *Kernel) SetTracing(enabled bool) {
	if enabled == (k.tracer.recorder != nil) {
		return
	}
	k.tracer = tracer{}
	if enabled {
		k.tracer.recorder = schedule.NewRecorder(k.clock.Now())
		for _, t := range k.threads {
			k.traceThread(t)
		}
	}
}

// SetTask labels the spans of t from now on with taskID, which may be schedule.NoTask.
func (k *Kernel) SetTask(t *Thread, taskID int32) {
	t.taskID = taskID
	k.traceThread(t)
}

// traceThread must follow each change to the state or the CPU of t.
func (k *Kernel) traceThread(t *Thread) {
	if k.tracer.recorder != nil {
		k.recordThread(t)
	}
}

func (k *Kernel) recordThread(t *Thread) {
	k.tracer.recorder.SetState(k.clock.Now(), t.id, k.getScheduleCPU(t.cpu), scheduleStates[t.state], t.taskID)
}

func (k *Kernel) getScheduleCPU(cpu int) int32 { return int32(k.layout.IDs()[cpu]) }

// TraceSteal marks a steal between two CPUs, given by index.
func (k *Kernel) TraceSteal(thief, victim int) {
	if k.tracer.recorder != nil {
		k.tracer.recorder.AddMark(schedule.Mark{At: k.clock.Now(), Kind: schedule.Steal, CPU: k.getScheduleCPU(thief), VictimCPU: k.getScheduleCPU(victim)})
	}
}

func (k *Kernel) tracePeriodEnd(at time.Duration, wasThrottled bool) {
	if k.tracer.recorder != nil {
		k.tracer.recorder.AddPeriodEnd(at, wasThrottled)
	}
}

// FlushSchedule returns the schedule since the last call, or nil while tracing is off or no time has passed.
func (k *Kernel) FlushSchedule() *schedule.Batch {
	recorder := k.tracer.recorder
	if recorder == nil || recorder.Start() == k.clock.Now() {
		return nil
	}
	threads := make(map[int32]*Thread, len(k.threads))
	for _, t := range append(k.tracer.exited, k.threads...) {
		threads[t.id] = t
	}
	k.tracer.exited = nil
	batch := recorder.Flush(k.clock.Now(), func(tid int32) schedule.Thread {
		return schedule.Thread{TID: tid, Name: threads[tid].program.String(), IsOther: threads[tid].Background}
	})
	batch.SeesOtherProcesses, batch.SeesWakeups = true, true
	return batch
}
