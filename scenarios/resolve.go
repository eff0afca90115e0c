package scenarios

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/internal/units"
)

// Overrides are values, such as flags, that take precedence over the file's. Zero fields are ignored.
type Overrides struct {
	Variant  string
	Settings setting.Overrides // for every pool
	Duration time.Duration
	Seed     *uint64
	Quota    float64 // in CPUs

	PoolSettings map[string]setting.Overrides // by pool name; they take precedence over Settings
	Permits      map[string]int               // by resource name
}

// DefaultDuration is the length of a scenario that does not give one.
const DefaultDuration = 10 * time.Second

// defaultQuotaPeriod is the kernel's default CFS bandwidth period.
const defaultQuotaPeriod = 100 * time.Millisecond

// workloadKeys are the top-level keys that a variant may override.
var workloadKeys = []string{"duration", "seed", "quota", "quota-period", "quota-burst", "pool", "resource", "load", "change", "sim"}

// Resolve returns the scenario for machine m with the overrides o applied.
func (f *File) Resolve(m Machine, o Overrides) (*Scenario, error) { return f.resolve(m, o, false) }

func (f *File) resolve(m Machine, o Overrides, validateOnly bool) (*Scenario, error) {
	r := resolver{
		validator: &validator{path: f.Path},
		Scenario:  &Scenario{Name: f.Name, CPUs: m.Topology.Allowed()},
		machine:   m, overrides: o, allowedCores: map[int]bool{}, validateOnly: validateOnly,
	}
	if len(r.CPUs) == 0 {
		return nil, errors.New("the machine has no allowed CPU")
	}
	if o.Duration < 0 || o.Duration > MaxDuration {
		return nil, fmt.Errorf("duration must be at most %v, not %v", MaxDuration, o.Duration)
	}
	if _, err := setting.Resolve(o.Settings, setting.Machine{CPUs: 1}); err != nil {
		return nil, err
	}
	for _, cpu := range m.Topology.CPUs {
		if cpu.Allowed {
			r.allowedCores[cpu.Core] = true
		}
	}
	if o.Variant == "" {
		r.readScenario(f.root)
	} else {
		variant, err := f.findVariant(o.Variant)
		if err != nil {
			return nil, err
		}
		r.readVariant(f.root, variant)
	}
	if r.err != nil {
		return nil, r.err
	}
	if err := r.checkOverrideNames(); err != nil {
		return nil, err
	}
	return r.Scenario, nil
}

func (r *resolver) readScenario(root *node) {
	fileDuration := r.readDuration(root.get("duration"), DefaultDuration, time.Millisecond, MaxDuration)
	r.Duration = cmp.Or(r.overrides.Duration, fileDuration)
	r.Seed = r.readSeed(root.get("seed"))
	r.Quota = cmp.Or(r.overrides.Quota, r.readQuota(root.get("quota")))
	r.QuotaPeriod = r.readDuration(root.get("quota-period"), defaultQuotaPeriod, time.Millisecond, time.Second)
	r.QuotaBurst = r.readDuration(root.get("quota-burst"), 0, 0, time.Hour)
	if periodQuota := time.Duration(r.Quota * float64(r.QuotaPeriod)); r.Quota > 0 && r.QuotaBurst > periodQuota && !r.validateOnly {
		r.failExpected(root.get("quota-burst"), fmt.Sprintf("at most one period's quota, %v", periodQuota))
	}
	r.readPools(root)
	r.readResources(root.get("resource"))
	r.readLoads(root.get("load"), fileDuration)
	if len(r.Locks) == 0 {
		r.Locks = []string{"shared"}
	}
	for _, table := range r.readList(root.get("change"), MaxChanges) {
		r.readChange(table, fileDuration)
	}
	for _, load := range r.Loads {
		slices.SortStableFunc(load.rateChanges, func(a, b rateChange) int { return cmp.Compare(a.at, b.at) })
	}
	slices.SortStableFunc(r.Changes, func(a, b Change) int { return cmp.Compare(a.At, b.At) })
	r.readSimulation(root.get("sim"))
}

func (r *resolver) readSeed(n *node) uint64 {
	seed := uint64(1)
	if n != nil {
		var err error
		seed, err = strconv.ParseUint(units.NormalizeKey(n.text), 10, 64)
		if err != nil {
			seed = uint64(r.readNumber(n, 0, 1<<53))
			if float64(seed) != parseNumber(n.text) {
				r.failExpected(n, "a whole number")
			}
		}
	}
	if r.overrides.Seed != nil {
		return *r.overrides.Seed
	}
	return seed
}

// readTimeOffset reads an offset from the scenario's start. It must not exceed the longer of
// fileDuration and the overridden duration.
func (r *resolver) readTimeOffset(n *node, fallback, fileDuration time.Duration) time.Duration {
	at := r.readDuration(n, fallback, 0, MaxDuration)
	if n != nil && at > max(fileDuration, r.Duration) {
		r.fail(n, "%v is after the scenario's duration of %v", at, fileDuration)
	}
	return at
}

func (r *resolver) readSimulation(table *node) {
	r.checkTable(table, "machine", "scheduler", "boost", "quantum", "placement", "rival")
	r.Sim = Simulation{
		Windows:       r.readChoice(table.get("scheduler"), "fair", "windows") == 1,
		Quantum:       r.readDuration(table.get("quantum"), 0, 100*time.Microsecond, time.Second),
		SiblingsFirst: r.readChoice(table.get("placement"), "cores-first", "siblings-first") == 1,
	}
	if r.Sim.Windows {
		r.Sim.Boost = r.readInteger(table.get("boost"), 2, 0, 8)
	} else {
		r.rejectKeys(table, windowsOnlyMessage, "boost")
	}
	var names []string
	threads := 0
	for _, rival := range r.readList(table.get("rival"), MaxPools) {
		r.checkTable(rival, "name", "threads", "thread-priority", "run", "sleep", "cpus")
		process := BackgroundProcess{
			Name:     r.readUniqueName(rival, "rival", &names),
			Threads:  r.readScaledInteger(rival.get("threads"), 1, MaxThreads),
			Priority: r.readThreadPriority(rival, table),
			Run:      newFixedDistribution(time.Second),
			Sleep:    r.readDistribution(rival.get("sleep")),
			CPUs:     r.readCPUSet(rival.get("cpus")),
		}
		if run := rival.get("run"); run != nil {
			process.Run = r.readDistribution(run)
			if process.Run.Mean() < 10*time.Microsecond {
				r.failExpected(run, "a mean of at least 10µs")
			}
		}
		threads += process.Threads
		if threads > MaxThreads {
			r.fail(rival, "the limit is %d threads for all rivals together", MaxThreads)
		}
		r.Sim.BackgroundProcesses = append(r.Sim.BackgroundProcesses, process)
	}
}

const windowsOnlyMessage = `is valid only with scheduler = "windows" under [sim]`

func (r *resolver) readThreadPriority(table, sim *node) ThreadPriority {
	if r.readChoice(sim.get("scheduler"), "fair", "windows") == 0 {
		r.rejectKeys(table, windowsOnlyMessage, "thread-priority")
	}
	levels := []ThreadPriority{0, -7, -2, -1, 1, 2, 7}
	return levels[r.readChoice(table.get("thread-priority"), "normal", "idle", "lowest", "below-normal", "above-normal", "highest", "time-critical")]
}
