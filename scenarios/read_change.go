package scenarios

import (
	"fmt"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
)

var injectionNames = func() (names []string) {
	for kind := range sample.Injection(sample.InjectionCount) {
		names = append(names, kind.String())
	}
	return names
}()

func (r *resolver) readChange(table *node, fileDuration time.Duration) {
	r.checkTable(table, append([]string{"at", "pool", "inject", "cpu", "quota", "resource", "permits", "load", "rate", "utilization", "over"}, settingKeys...)...)
	at := r.readTimeOffset(r.requireKey(table, "at"), 0, fileDuration)
	pool := r.readPoolReference(table.get("pool"))
	var commands []sample.Command
	exact := setting.Overrides{} // unscaled values, the only ones checked for conflicts
	for _, n := range table.children {
		command := sample.Command{Pool: pool, CPU: AnyCPU}
		id, isSetting := setting.Lookup(n.key)
		switch {
		case isSetting:
			command.Type, command.Setting = sample.Set, id
			var scales bool
			command.Value, scales = r.readSetting(id, n, pool, MaxThreads/len(r.Pools))
			if !scales {
				exact[id] = command.Value
			}
			if (id == setting.MinThreads || id == setting.MaxThreads) && r.err == nil {
				r.reserveThreads(n, pool, command.Value)
			}
		case n.key == "inject":
			command.Type, command.CPU = sample.Inject, r.readCPU(table.get("cpu"))
			command.Injection = sample.Injection(r.readChoice(n, injectionNames...))
		case n.key == "quota":
			command.Type, command.Argument = sample.SetQuota, r.readQuota(n)
			if r.Quota == 0 {
				r.fail(n, "only a scenario that starts with a quota can change it; give one at the top of the file")
			}
		case n.key == "permits":
			command.Type, command.Resource = sample.SetPermits, r.readChangedResource(table)
			command.Value = setting.Value(r.readScaledInteger(n, 1, MaxPermits))
		case n.key == "rate" || n.key == "utilization":
			command = r.readRateChange(table, at)
		default:
			continue
		}
		commands = append(commands, command)
	}
	if len(commands) == 0 {
		r.fail(table, "nothing changes; expected a setting, inject, quota, permits or rate")
	}
	if _, err := setting.Resolve(exact, setting.Machine{CPUs: 1}); err != nil {
		r.fail(table, "%v", err)
	}
	if table.get("inject") == nil {
		r.rejectKeys(table, "is valid only with inject", "cpu")
	}
	if table.get("permits") == nil {
		r.rejectKeys(table, "is valid only with permits", "resource")
	}
	if table.get("rate") == nil && table.get("utilization") == nil {
		r.rejectKeys(table, "is valid only with rate or utilization", "load", "over")
	}
	for _, command := range commands {
		if at <= r.Duration {
			r.Changes = append(r.Changes, Change{At: at, Command: command})
		}
	}
}

// readChangedResource returns the index of the resource that a change names. The only one needs no name.
func (r *resolver) readChangedResource(table *node) int {
	if table.get("resource") == nil && len(r.Resources) == 1 {
		return 0
	}
	n := r.requireKey(table, "resource")
	if n == nil {
		return 0
	}
	return r.readResourceReference(n)
}

// readRateChange adds a rate change to the load that table names, and returns the command that
// announces it. The only load needs no name.
func (r *resolver) readRateChange(table *node, at time.Duration) sample.Command {
	var names []string
	for _, load := range r.Loads {
		names = append(names, load.Name)
	}
	if len(names) != 1 {
		r.requireKey(table, "load")
	}
	index, amount := r.readChoice(table.get("load"), names...), r.requireOneOf(table, "rate", "utilization")
	if r.err != nil {
		return sample.Command{}
	}
	load := &r.Loads[index]
	if load.Rate == 0 {
		r.fail(amount, "load %s has a count or clients, so it has no rate to change", load.Name)
	}
	change := rateChange{at: at, rate: r.readRate(amount, load, 0), rampDuration: r.readDuration(table.get("over"), 0, 0, MaxDuration)}
	load.rateChanges = append(load.rateChanges, change)
	if total := r.sumPeakRates(); total > MaxRate && !r.validateOnly {
		r.fail(amount, "the loads' highest rates add up to %.0f tasks a second, and the limit is %d", total, MaxRate)
	}
	text := fmt.Sprintf("%s rate → %s/s", load.Name, formatNumber(parseNumber(fmt.Sprintf("%.4g", change.rate))))
	if change.rampDuration > 0 {
		text += fmt.Sprintf(" over %v", change.rampDuration)
	}
	return sample.Command{Type: sample.Annotate, Pool: load.Pool, Text: text}
}

func (r *resolver) sumPeakRates() (total float64) {
	for _, load := range r.Loads {
		peak := load.Rate
		for _, change := range load.rateChanges {
			peak = max(peak, change.rate)
		}
		total += peak
	}
	return total
}
