package scenarios

import (
	"cmp"
	"maps"
	"math"
	"time"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
)

// defaultPoolName is the name of a pool without a name key.
const defaultPoolName = "main"

// maxThreadStart is below the time after which a drain counts as stalled.
const maxThreadStart = time.Second

var settingKeys = func() (keys []string) {
	for _, spec := range setting.Table {
		keys = append(keys, spec.Name)
	}
	return keys
}()

// designNames is parallel to setting.Designs.
var designNames = func() (names []string) {
	for _, spec := range setting.Designs {
		names = append(names, cmp.Or(string(spec.Name), "pool"))
	}
	return names
}()

func (r *resolver) readPools(root *node) {
	tables := r.readList(root.get("pool"), MaxPools)
	if len(tables) == 0 {
		tables = []*node{{key: "pool", line: 1, kind: unstable.Table}}
	}
	firstSharingIndex := -1
	for i, table := range tables {
		r.checkTable(table, append([]string{"name", "preset", "design", "share-limit", "thread-priority", "thread-start"}, settingKeys...)...)
		preset := r.readPreset(table.get("preset"))
		pool := Pool{
			RuntimeCPUCount: r.getSettingMachine().CountRuntimeCPUs(),
			Name:            r.readUniqueName(table, defaultPoolName, &r.poolNames),
			Settings:        r.readSettings(table, preset, i, MaxThreads/len(tables)),
			SharesLimit:     r.readBool(table.get("share-limit")),
			ThreadPriority:  r.readThreadPriority(table, root.get("sim")),
		}
		pool.Design = setting.Designs[r.readChoice(table.get("design"), designNames...)].Name
		if preset != nil && table.get("design") == nil {
			pool.Design = preset.Design
		}
		pool.ThreadStart = r.readDuration(table.get("thread-start"), 0, 0, maxThreadStart)
		if pool.Design != setting.WorkStealing {
			r.rejectKeys(table, `is valid only with design = "pool"`, "thread-start")
		}
		r.Pools = append(r.Pools, pool)
		r.reserveThreads(table, i, pool.Settings[setting.MaxThreads])
		if !pool.SharesLimit {
			continue
		}
		if firstSharingIndex < 0 {
			firstSharingIndex = i
		}
		if pool.Design != setting.WorkStealing {
			r.fail(table.get("share-limit"), "the design %s has no active limit to share", pool.Design)
		}
		r.copySharedLimit(tables[firstSharingIndex], table, firstSharingIndex, i)
		if limit, found := r.getPoolOverrides(i)[setting.ActiveLimit]; found && limit != r.Pools[i].Settings[setting.ActiveLimit] {
			r.fail(table.get("share-limit"), "pool %s takes its active-limit from %s; change it there", pool.Name, r.poolNames[firstSharingIndex])
		}
	}
}

// readPreset returns nil if n is nil.
func (r *resolver) readPreset(n *node) *setting.Preset {
	if n == nil {
		return nil
	}
	var names []string
	for _, preset := range setting.Presets {
		names = append(names, preset.Name)
	}
	return &setting.Presets[r.readChoice(n, names...)]
}

// getSettingMachine returns the machine under the lower of its own quota and the scenario's.
func (r *resolver) getSettingMachine() setting.Machine {
	machine := setting.Machine{CPUs: len(r.CPUs), Quota: r.machine.Quota}
	if r.Quota > 0 && (machine.Quota == 0 || r.Quota < machine.Quota) {
		machine.Quota = r.Quota
	}
	return machine
}

// readPoolReference returns the index of the pool that n names, or 0 if n is nil, and marks that pool
// as used.
func (r *resolver) readPoolReference(n *node) int {
	pool := r.readChoice(n, r.poolNames...)
	r.poolUsed[pool] = true
	return pool
}

// copySharedLimit copies the active limit of pool first to pool i.
func (r *resolver) copySharedLimit(firstTable, table *node, first, i int) {
	limit := r.Pools[first].Settings[setting.ActiveLimit]
	if own := table.get("active-limit"); own != nil && r.Pools[i].Settings[setting.ActiveLimit] != limit && !r.validateOnly {
		r.fail(own, "pools that share a limit take it from the first of them, on line %d, where it is %d", firstTable.line, limit)
	}
	r.Pools[i].Settings[setting.ActiveLimit] = limit
}

// reserveThreads records that pool may have threads threads, and fails if the sum over all pools
// exceeds MaxThreads.
func (r *resolver) reserveThreads(at *node, pool int, threads setting.Value) {
	r.maxThreadCounts[pool] = max(r.maxThreadCounts[pool], threads)
	var total setting.Value
	for _, n := range r.maxThreadCounts {
		total += n
	}
	if total > MaxThreads {
		r.fail(at, "max-threads adds up to %d over the pools, and the limit is %d", total, MaxThreads)
	}
}

// readSetting reads one setting, and reports whether it scales with the machine. A scaled value is
// clamped to the setting's range and to threadBudget, so that one file suits any CPU count.
func (r *resolver) readSetting(id setting.ID, n *node, pool, threadBudget int) (setting.Value, bool) {
	if spec := &setting.Table[id]; spec.Unit == setting.Threads || spec.Unit == setting.Tasks {
		x, ok := r.readScaled(n, float64(spec.Max))
		if ok {
			requested, limit := max(setting.Value(math.Round(x)), 1), spec.Max
			if spec.Unit == setting.Threads {
				limit = min(limit, setting.Value(threadBudget))
			}
			if requested > limit {
				r.LoweredSettings = append(r.LoweredSettings,
					sample.LoweredSetting{Pool: pool, Name: spec.Name, Requested: sample.Count(requested), Value: sample.Count(limit)})
			}
			return min(requested, limit), true
		}
	}
	value, err := id.Parse(r.readScalar(n, id.DescribeRange()))
	if err != nil {
		// The error names the setting itself.
		r.fail(&node{line: n.line}, "%.200v", err)
	}
	return value, false
}

// getPoolOverrides returns the overrides for every pool, and over them those for this one.
func (r *resolver) getPoolOverrides(pool int) setting.Overrides {
	flags := setting.Overrides{}
	maps.Copy(flags, r.overrides.Settings)
	for name, settings := range r.overrides.PoolSettings {
		if findNameIndex(r.poolNames, name) == pool {
			maps.Copy(flags, settings)
		}
	}
	return flags
}

func (r *resolver) readSettings(table *node, preset *setting.Preset, pool, threadBudget int) setting.Values {
	given, flags := setting.Overrides{}, r.getPoolOverrides(pool)
	const fromFile, fromFlag = 1, 2
	var precedence [setting.Count]int // resolves min-threads > max-threads; 0 if scaled or absent
	for id := range setting.ID(setting.Count) {
		if n := table.get(id.String()); n != nil {
			var scales bool
			given[id], scales = r.readSetting(id, n, pool, threadBudget)
			if !scales {
				precedence[id] = fromFile
			}
		}
		if _, ok := flags[id]; ok {
			precedence[id] = fromFlag
		}
	}
	maps.Copy(given, flags)
	const minID, maxID = setting.MinThreads, setting.MaxThreads
	if _, bounded := given[maxID]; bounded && given[minID] > given[maxID] {
		switch {
		case precedence[minID] == fromFlag && precedence[maxID] != fromFlag:
			// Raising max-threads implicitly would remove a limit that the file set.
			r.fail(&node{line: cmp.Or(table.get(maxID.String()), table).line}, "%s (%d) is above this file's %s (%d); raise that too", minID, given[minID], maxID, given[maxID])
		case precedence[minID] > precedence[maxID]:
			given[maxID] = given[minID]
		case precedence[minID] < precedence[maxID]:
			given[minID] = given[maxID]
		}
	}
	machine := r.getSettingMachine()
	if preset != nil {
		given = preset.Apply(given, machine, threadBudget)
	}
	values, err := setting.Resolve(given, machine)
	if _, bounded := given[maxID]; err == nil && !bounded && values.Int(maxID) > threadBudget {
		given[maxID] = max(setting.Value(threadBudget), given[minID])
		values, err = setting.Resolve(given, machine)
	}
	if err != nil && r.err == nil {
		r.fail(&node{line: cmp.Or(table.get(minID.String()), table).line}, "%v", err)
	}
	return values
}
