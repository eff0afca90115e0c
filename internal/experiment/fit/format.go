package fit

import (
	"fmt"
	"slices"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/internal/units"
	"github.com/tpviz/tpviz/scenarios"
)

const (
	// A shorter step, or a smaller use of CPUs outside the pools, is left out.
	minStepSeconds = 1e-6
	minOtherCPUs   = 0.05
)

// presetsByKind has the kinds of executor that count completed tasks.
var presetsByKind = map[string]string{
	"ThreadPoolExecutor": "java-executor", "ScheduledThreadPoolExecutor": "java-executor", "tomcat": "tomcat", "libuv": "libuv",
}

// fileWriter writes the scenario for a set of models.
type fileWriter struct {
	writer
	threadBudget   int // for each pool
	poolNames      nameTable
	primitiveNames nameTable
	quotedNames    map[primitiveKey]string // pools can share a primitive
}

func (o *observation) formatFile(info sample.Info, models []poolModel, omissions []string) string {
	w := fileWriter{
		threadBudget: scenarios.MaxThreads / (len(models) + 1),
		poolNames:    nameTable{}, primitiveNames: nameTable{}, quotedNames: map[primitiveKey]string{},
	}
	cpuCount := max(len(info.Topology.Allowed()), 1)
	duration := o.last.At - o.first.At
	w.writeComment("Fitted to %v of a recording of %s.", duration.Round(100*time.Millisecond), info.Name)
	w.writeComment(`A value is "measured" in the recording, or "assumed": check those against what you know.`)
	w.writeComment(`A time is a mean. Its spread is assumed to be none; "exp(20ms)" would make it vary.`)
	w.writeComment("Simulate it on as many CPUs as the service had: tpviz run FILE --sim 1x%dx1", cpuCount)
	for _, omission := range omissions {
		w.writeComment("Left out: %s.", omission)
	}
	w.writeLine("\nname = "+nameTable{}.quoteUniqueName(info.Name, "service"), "")
	w.writeLine(`duration = "20s"`, "assumed")
	if quota := o.last.Quota; quota != nil {
		w.writeLine("quota = "+formatNumber(quota.CPUs), "measured")
		w.writeLine("quota-period = "+quoteSeconds(quota.Period.Seconds()), "measured")
	}
	w.writeLine("\n[sim]", "")
	w.writeLine(fmt.Sprintf(`machine = "1x%dx1"`, cpuCount), "measured: the allowed CPUs; assumed: each is a whole core")

	otherCPUs := time.Duration(o.last.Process.CPUTime-o.first.Process.CPUTime).Seconds() / duration.Seconds()
	for _, model := range models {
		name := w.poolNames.quoteUniqueName(model.latest.Name, "pool")
		w.writePool(name, model)
		w.writeResource(model.primitive)
		w.writeLoad(name, model)
		otherCPUs -= (model.end.cpuTime - model.start.cpuTime).Seconds() / (model.end.at - model.start.at).Seconds()
	}
	if otherCPUs >= minOtherCPUs && o.first.Process.CPUTime >= 0 {
		w.writeOtherThreads(otherCPUs, cpuCount)
	}
	return w.String()
}

func (w *fileWriter) writePool(name string, model poolModel) {
	w.writeLine("\n[[pool]]\nname = "+name, "")
	if settings := model.latest.Settings; settings != nil {
		for id := range setting.ID(setting.Count) {
			w.writeLine(fmt.Sprintf("%s = %q", id, id.Format(settings[id])), "measured")
		}
		return
	}
	executor := model.latest.Executor
	preset, isKnownKind := presetsByKind[executor.Kind]
	if isKnownKind {
		w.writeLine(fmt.Sprintf("preset = %q", preset), "measured: %s", executor.Kind)
	} else {
		preset = "java-executor"
		w.writeLine(`preset = "java-executor"`, "assumed: one queue and ordinary threads, for %s", executor.Kind)
	}
	index := slices.IndexFunc(setting.Presets, func(candidate setting.Preset) bool { return candidate.Name == preset })
	// With only max-threads, a sweep of that setting resizes a fixed pool.
	isFixedSize := executor.MinThreads.Value == executor.MaxThreads.Value && setting.Presets[index].IsFixedSize
	if !isFixedSize && executor.MinThreads.Value >= 0 && executor.MinThreads.Name != "" {
		w.writeThreadBound(setting.MinThreads, executor.MinThreads)
	}
	if executor.MaxThreads.Value > 0 {
		w.writeThreadBound(setting.MaxThreads, executor.MaxThreads)
	} else {
		w.writeLine(fmt.Sprint("max-threads = ", min(max(model.peakThreadCount, 1), w.threadBudget)), "assumed: the most threads seen")
	}
	if preset == "java-executor" && !isFixedSize && !executor.GrowsWhenQueueFull {
		w.writeLine(`growth = "on-demand"`, "assumed: its queue is a class of its own")
	}
	switch {
	case executor.QueueLimit < 0:
		w.writeComment("assumed: the queue has no limit")
	case setting.Value(executor.QueueLimit) > setting.Table[setting.QueueLimit].Max:
		w.writeComment("measured: the queue has no limit")
	default:
		w.writeLine(fmt.Sprint("queue-limit = ", executor.QueueLimit), "measured; assumed: further tasks are rejected")
	}
}

func (w *fileWriter) writeThreadBound(id setting.ID, bound sample.RuntimeSetting) {
	if int(bound.Value) > w.threadBudget {
		w.writeLine(fmt.Sprint(id, " = ", w.threadBudget), "assumed: %s is %d, above a scenario's limit", bound.Name, bound.Value)
		return
	}
	w.writeLine(fmt.Sprint(id, " = ", bound.Value), "measured: %s", bound.Name)
}

// writeResource names primitive, and declares it if it is a semaphore.
func (w *fileWriter) writeResource(primitive *primitiveModel) {
	if primitive == nil || w.quotedNames[primitive.primitiveKey] != "" {
		return
	}
	name := w.primitiveNames.quoteUniqueName(primitive.name, primitive.reason.String())
	w.quotedNames[primitive.primitiveKey] = name
	if primitive.reason != sample.WaitSemaphore {
		return
	}
	w.writeLine("\n[[resource]]\nname = "+name, "")
	comment := "assumed: each busy worker that did not wait held one"
	if primitive.isPermitCountStated {
		comment = "measured"
	}
	w.writeLine(fmt.Sprint("permits = ", primitive.permitCount), "%s", comment)
}

func (w *fileWriter) writeLoad(name string, model poolModel) {
	w.writeLine("\n[[load]]\nname = "+name+"\npool = "+name, "")
	w.writeComment("measured: %d tasks completed, %s a second, over %d samples",
		model.end.completed-model.start.completed, units.FormatNumber(model.throughput), model.sampleCount)
	if model.isDelayedByRunQueue {
		w.writeComment("measured: a task waited %s for a CPU; assumed: no other process competes, unless you add a [[sim.rival]]",
			units.FormatDuration(time.Duration(model.runQueueTime*float64(time.Second))))
	}
	clients := fmt.Sprint("clients = ", model.clientCount)
	switch {
	case model.isQueueFull:
		w.writeLine(clients, "assumed: the queue was full, and rejected arrivals cannot be seen; give your own rate")
	case model.clientCount > 0:
		w.writeLine(clients, "measured: tasks in the pool; assumed: a closed loop, since the backlog was stable")
	default:
		w.writeLine("rate = "+formatNumber(model.arrivalRate), "measured: completions plus growth of the backlog; assumed: Poisson")
	}
	w.writeLine("steps = [", "assumed: their order, and that all tasks are alike")
	if model.primitive == nil {
		model.outside.cpuTime = max(model.outside.cpuTime, minStepSeconds)
	}
	w.writeWork("  ", model.outside)
	if primitive := model.primitive; primitive != nil {
		key := "lock"
		if primitive.reason == sample.WaitSemaphore {
			key = "acquire"
		}
		waiterCount := model.primitives[primitive.primitiveKey].waiterSeconds / model.seconds
		w.writeLine(fmt.Sprintf("  { %s = %s, steps = [", key, w.quotedNames[primitive.primitiveKey]), "measured: %s workers waited; assumed: each task takes it once", formatNumber(waiterCount))
		w.writeWork("    ", work{max(primitive.inside.cpuTime, minStepSeconds), primitive.inside.blockedTime})
		w.writeLine("  ] },", "")
	}
	w.writeLine("]", "")
}

func (w *fileWriter) writeWork(indent string, times work) {
	if times.cpuTime >= minStepSeconds {
		w.writeLine(indent+"{ cpu = "+quoteSeconds(times.cpuTime)+" },", "measured")
	}
	if times.blockedTime >= minStepSeconds {
		w.writeLine(indent+"{ block = "+quoteSeconds(times.blockedTime)+" },", "measured by sampling; assumed: more load does not lengthen it")
	}
}

// writeOtherThreads models the CPU time outside the pools, which competes for the CPUs and the quota.
func (w *fileWriter) writeOtherThreads(cpus float64, cpuCount int) {
	name := w.poolNames.quoteUniqueName("other threads", "")
	w.writeLine("\n[[pool]]\nname = "+name, "")
	w.writeLine(`preset = "java-executor"`, "assumed")
	w.writeLine(fmt.Sprint("max-threads = ", min(cpuCount, w.threadBudget)), "assumed")
	w.writeLine("\n[[load]]\nname = "+name+"\npool = "+name, "")
	w.writeLine("rate = "+formatNumber(cpus*1000), "measured: %s CPUs outside the pools, such as garbage collection", formatNumber(cpus))
	w.writeLine(`steps = [{ cpu = "1ms" }]`, "assumed: in slices of this length")
}
