package view

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/units"
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
	"github.com/tpviz/tpviz/tui/widget"
)

type waitKey struct {
	state  metrics.ThreadState
	reason sample.WaitReason
	target string
}

// workerGroup is the workers that have one state and wait target, or the waiting tasks that hold no thread.
type workerGroup struct {
	waitKey
	count         int
	workerIndexes []int // in Sample.Workers; empty for tasks
	ownerTID      sample.Count
	oldestStart   sample.Nanos
}

func (r *RenderContext) getWaitKey(workerIndex int) waitKey {
	w, state := &r.Sample.Workers[workerIndex], r.statuses[workerIndex].State
	if state != metrics.Blocked && state != metrics.Asleep {
		return waitKey{state: state}
	}
	return waitKey{state, w.WaitReason, w.WaitTarget}
}

// groupWorkers returns the groups of row in statesBySeverity order, the largest first within a state.
func (r *RenderContext) groupWorkers(row *poolRow) []workerGroup {
	var groups []workerGroup
	indexes := map[waitKey]int{}
	for i := range r.Sample.Workers {
		w := &r.Sample.Workers[i]
		if !row.includes(w) {
			continue
		}
		key := r.getWaitKey(i)
		index, found := indexes[key]
		if !found {
			index, indexes[key] = len(groups), len(groups)
			groups = append(groups, workerGroup{waitKey: key, ownerTID: sample.Unknown, oldestStart: sample.Unknown})
		}
		group := &groups[index]
		group.count, group.workerIndexes, group.ownerTID = group.count+1, append(group.workerIndexes, i), max(group.ownerTID, w.WaitOwnerTID)
		if w.WaitStart >= 0 && (group.oldestStart < 0 || w.WaitStart < group.oldestStart) {
			group.oldestStart = w.WaitStart
		}
	}
	if row.key.kind == threadPoolRow && r.Sample.Pools[row.key.index].Executor != nil {
		for _, tasks := range r.Sample.Pools[row.key.index].Executor.BlockedTasks {
			state := metrics.Asleep // an idle task also waits on a socket, a channel or a timer
			if tasks.Reason == sample.WaitLock {
				state = metrics.Blocked
			}
			groups = append(groups, workerGroup{waitKey{state, tasks.Reason, tasks.Target}, int(tasks.WaiterCount), nil, tasks.OwnerTID, tasks.OldestStart})
		}
	}
	slices.SortFunc(groups, func(a, b workerGroup) int {
		return cmp.Or(slices.Index(statesBySeverity, a.state)-slices.Index(statesBySeverity, b.state),
			b.count-a.count, cmp.Compare(a.reason, b.reason), cmp.Compare(a.target, b.target))
	})
	return groups
}

// lockTypePattern matches a wait target that is recognizably a lock.
var lockTypePattern = regexp.MustCompile(`Lock|[mM]utex|^synchronized `)

// describe returns what a thread waits for, such as "socket 10.0.0.7:5432", or "" if it does not wait.
func (k waitKey) describe() string {
	switch {
	case k.state == metrics.Runnable:
		return "a CPU"
	case k.state == metrics.Throttled:
		return "the CPU quota"
	case k.state == metrics.Held:
		return "the active limit"
	case k.state == metrics.Stopped:
		return "SIGCONT"
	case k.state != metrics.Blocked && k.state != metrics.Asleep:
		return ""
	case k.reason == sample.WaitUnknown:
		return units.Unknown
	case k.reason == sample.WaitIO:
		return "sleep or I/O"
	case k.target == "", k.reason == sample.WaitSleep:
		return k.reason.String()
	case k.reason == sample.WaitLock && lockTypePattern.MatchString(k.target):
		return k.target
	}
	return k.reason.String() + " " + k.target
}

// drawWaitSummary lists the groups that wait while they have work, the largest first, as far as they fit.
func drawWaitSummary(cell canvas.Area, groups []workerGroup) {
	groups = slices.DeleteFunc(groups, func(group workerGroup) bool { return group.state == metrics.Asleep || group.describe() == "" })
	slices.SortStableFunc(groups, func(a, b workerGroup) int { return b.count - a.count })
	for i, group := range groups {
		spans := []widget.Span{
			widget.Styled(FormatInteger(float64(group.count))+" ", stateStyles[group.state].text|canvas.Bold), widget.Styled(group.describe(), theme.Bright),
		}
		if !widget.AppendSpans(&cell, 2, spans...).Empty() {
			continue
		}
		if i == 0 {
			widget.DrawSpans(cell, 0, 0, spans...)
		} else {
			cell.Set(0, 0, '…', theme.Muted)
		}
		return
	}
}

// describeOwner names the thread with ownerTID and what it is doing. It returns nil if ownerTID is unknown.
func (r *RenderContext) describeOwner(ownerTID sample.Count) []widget.Span {
	if ownerTID <= 0 {
		return nil
	}
	index := slices.IndexFunc(r.Sample.Workers, func(w sample.Worker) bool { return w.TID == int(ownerTID) })
	if index < 0 {
		return []widget.Span{widget.Styled("thread "+formatID(int(ownerTID)), theme.Bright)}
	}
	key := r.getWaitKey(index)
	activity := FormatState(key.state)
	if key.reason != sample.WaitUnknown {
		activity.Text = string(stateStyles[key.state].glyph) + " " + key.describe()
	}
	return []widget.Span{widget.Styled(r.formatWorkerName(&r.Sample.Workers[index])+" ", theme.Bright), activity}
}

// formatWaitTime returns the time since start. When attached, it is a lower bound.
func (r *RenderContext) formatWaitTime(start sample.Nanos) string {
	if start < 0 {
		return units.Unknown
	}
	text := formatNanos(max(sample.Nanos(r.Sample.At)-start, 0))
	if r.Model.Info.Kind.Traits().Attached && text != "0" { // the start is the first sample that saw the wait
		return metrics.LowerBoundPrefix + text
	}
	return text
}
