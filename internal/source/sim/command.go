package sim

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sched"
	"github.com/tpviz/tpviz/internal/source/accounting"
	"github.com/tpviz/tpviz/internal/source/command"
	"github.com/tpviz/tpviz/internal/source/sim/clock"
	"github.com/tpviz/tpviz/scenarios"
)

// startChanges schedules the scenario's timed commands.
func (sim *simulation) startChanges(endless bool) {
	changes := sim.scenario.ChangeStream(endless)
	var timer clock.Timer
	timer = sim.clock.NewTimer(func() {
		change, _ := changes.Next()
		if err := sim.applyCommand(*change.Command); err != nil {
			sim.limits.RefusedChanges++
			sim.limits.LastRefusal = err.Error()
			sim.events.addPriorityEvent(sample.EventNote, change.Command.Pool, sample.Unknown, err.Error())
		}
		sim.clock.Set(timer, changes.Peek())
		sim.drain.hasPendingChanges = changes.Peek() != scenarios.Never
		sim.endIfDrained()
	})
	sim.clock.Set(timer, changes.Peek())
	sim.drain.hasPendingChanges = changes.Peek() != scenarios.Never
}

// applyCommand applies any command except those that control the clock.
func (sim *simulation) applyCommand(c sample.Command) error {
	defer func() { sim.kernel.ChargeHelperTime(sim.takeOverhead()) }()
	switch c.Type {
	case sample.Set:
		return sim.applySetting(c)
	case sample.Inject:
		return sim.inject(c)
	case sample.SetQuota:
		return sim.changeQuota(c.Argument)
	case sample.SetPermits:
		return sim.setPermits(c)
	case sample.Annotate:
		sim.events.addPriorityEvent(sample.EventChanged, c.Pool, sample.Unknown, c.Text)
		return nil
	case sample.Trace:
		sim.kernel.SetTracing(c.Argument != 0)
		return nil
	case sample.Focus: // every blocked worker already reports where it is blocked
		return nil
	}
	return fmt.Errorf("unknown command type %d", c.Type)
}

func (sim *simulation) applySetting(c sample.Command) error {
	if err := command.CheckPool(c, len(sim.pools)); err != nil {
		return err
	}
	p := sim.pools[c.Pool]
	if err := command.CheckDesign(c.Setting, p.spec.Design); err != nil {
		return err
	}
	after, text, err := command.ApplySetting(c, p.settings)
	if text == "" {
		return err
	}
	sim.events.addPriorityEvent(sample.EventChanged, c.Pool, sample.Unknown, text)
	p.settings = after
	p.design.applySettings()
	p.generator.notifyNotFull()
	return nil
}

func (sim *simulation) inject(c sample.Command) error {
	if err := command.CheckPool(c, len(sim.pools)); err != nil {
		return err
	}
	injection, err := command.ResolveInjection(c, sim.layout.IDs(), func(cpuCount int) int { return sim.injectionCount % cpuCount })
	if err != nil {
		return err
	}
	if sim.inFlightCount+injection.Count*len(injection.CPUs) > scenarios.MaxInFlight {
		return fmt.Errorf("cannot inject: %d tasks are in flight, and the limit is %d", sim.inFlightCount, scenarios.MaxInFlight)
	}
	sim.injectionCount++
	sim.events.addPriorityEvent(sample.EventInjected, c.Pool, injection.CPU, injection.Description)
	p := sim.pools[c.Pool]
	i := slices.IndexFunc(sim.loads, func(l *load) bool { return l.injected && l.pool == p && l.name == injection.LoadName })
	if i < 0 {
		i = len(sim.loads)
		sim.loads = append(sim.loads, &load{name: injection.LoadName, index: i, pool: p, priority: sched.Front, injected: true, eventsExempt: injection.Count == 1})
		sim.loads[i].completions = accounting.NewCompletions(sim.scenario, nil, p.index, sim.endless)
		if injection.Count > 1 { // a Front task would make each thief migrate to its CPU
			sim.loads[i].priority = sched.High
		}
	}
	steps := scenarios.NewInjectedTask(injection.InjectionSpec)
	for _, id := range injection.CPUs {
		for range injection.Count {
			l, now := sim.loads[i], sim.clock.Now()
			p.admit(sim.newArrival(l, steps, sim.getCPUIndex(id), now, l.ages.Arrive(now)))
		}
	}
	return nil
}

func (sim *simulation) changeQuota(cpus float64) error {
	if cpus != 0 && !(cpus >= scenarios.MinQuota && cpus <= scenarios.MaxQuota) {
		return fmt.Errorf("the quota must be from %v to %d CPUs, or 0 for none, not %v", scenarios.MinQuota, scenarios.MaxQuota, cpus)
	}
	if cpus != sim.quota {
		sim.events.addPriorityEvent(sample.EventChanged, 0, sample.Unknown, "quota "+formatQuota(sim.quota)+" → "+formatQuota(cpus))
		sim.setQuota(cpus)
	}
	return nil
}

func (sim *simulation) setQuota(cpus float64) {
	sim.quota = cpus
	sim.kernel.SetQuota(cpus, sim.scenario.QuotaPeriod, sim.scenario.QuotaBurst)
}

func formatQuota(cpus float64) string {
	if cpus == 0 {
		return "none"
	}
	return strconv.FormatFloat(cpus, 'g', 4, 64)
}
