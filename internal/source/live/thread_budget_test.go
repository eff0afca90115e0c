package live

import (
	"testing"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/scenarios"
)

func TestMaxThreadsIsLoweredToThreadBudget(t *testing.T) {
	original := &scenarios.Scenario{Pools: []scenarios.Pool{
		{Settings: setting.Values{setting.MinThreads: 500, setting.MaxThreads: 1000}},
		{Settings: setting.Values{setting.MinThreads: 2, setting.MaxThreads: 10}},
	}}
	if fitted, note := fitThreadLimits(original, 1010); fitted != original || note != "" {
		t.Errorf("limits within the budget were changed: %s", note)
	}
	fitted, note := fitThreadLimits(original, 100)
	large, small := fitted.Pools[0].Settings, fitted.Pools[1].Settings
	if large[setting.MinThreads] != 90 || large[setting.MaxThreads] != 90 || small != original.Pools[1].Settings || note == "" {
		t.Errorf("actual %v and %v, and the note %q", large, small, note)
	}
	if expected := (sample.LoweredSetting{Name: "max-threads", Requested: 1000, Value: 90, BySystem: true}); len(fitted.LoweredSettings) != 1 || fitted.LoweredSettings[0] != expected {
		t.Errorf("the lowered settings are %+v", fitted.LoweredSettings)
	}
	if original.Pools[0].Settings[setting.MaxThreads] != 1000 {
		t.Error("the original was changed")
	}
}
