package metrics

import (
	"fmt"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
)

// ListLoweredSettings returns the lowered settings that are in effect in s.
func ListLoweredSettings(s *sample.Sample) []sample.LoweredSetting {
	if s.Limits == nil {
		return nil
	}
	var inEffect []sample.LoweredSetting
	for _, lowered := range s.Limits.LoweredSettings {
		id, found := setting.Lookup(lowered.Name)
		if !found || lowered.Pool < 0 || lowered.Pool >= len(s.Pools) {
			continue
		}
		// A system limit that is reached during a run leaves the setting at the requested value.
		values := s.Pools[lowered.Pool].Settings
		if values != nil && (sample.Count(values[id]) == lowered.Value || lowered.BySystem && sample.Count(values[id]) == lowered.Requested) {
			inEffect = append(inEffect, lowered)
		}
	}
	return inEffect
}

// DescribeLoweredSetting names the setting, both values and the limit, for one of ListLoweredSettings(s).
func DescribeLoweredSetting(s *sample.Sample, lowered sample.LoweredSetting) string {
	name, limit := lowered.Name, "tpviz's own limit"
	if len(s.Pools) > 1 {
		name += " of " + s.Pools[lowered.Pool].Name
	}
	if lowered.BySystem {
		limit = "tpviz to fit the system's thread limit"
	}
	return fmt.Sprintf("%s is lowered from %d to %d by %s", name, lowered.Requested, lowered.Value, limit)
}
