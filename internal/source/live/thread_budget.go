package live

import (
	"fmt"
	"slices"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/scenarios"
)

// fitThreadLimits lowers the pools' max-threads, largest first, until their sum is at most budget. If it
// lowers any, it returns a copy of s and a note for the user.
func fitThreadLimits(s *scenarios.Scenario, budget int) (fitted *scenarios.Scenario, note string) {
	sumLimits := func(ceiling int) (sum int) {
		for _, p := range s.Pools {
			sum += min(p.Settings.Int(setting.MaxThreads), ceiling)
		}
		return sum
	}
	ceiling := budget
	if sumLimits(setting.MaxThreadCount) <= budget {
		return s, ""
	}
	for ceiling > 1 && sumLimits(ceiling) > budget {
		ceiling--
	}
	fitted = new(*s)
	fitted.Pools = slices.Clone(s.Pools)
	for i := range fitted.Pools {
		settings := &fitted.Pools[i].Settings
		if requested := settings.Int(setting.MaxThreads); requested > ceiling {
			fitted.LoweredSettings = append(slices.Clip(fitted.LoweredSettings), sample.LoweredSetting{
				Pool: i, Name: setting.MaxThreads.String(), Requested: sample.Count(requested), Value: sample.Count(ceiling), BySystem: true,
			})
		}
		*settings, _ = settings.With(setting.MaxThreads, min(settings[setting.MaxThreads], setting.Value(ceiling)))
	}
	return fitted, fmt.Sprintf("%s is lowered to %d, to fit the system's limit on threads (pids.max, ulimit -u or kern.num_taskthreads)", setting.MaxThreads, ceiling)
}
