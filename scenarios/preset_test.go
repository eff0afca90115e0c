package scenarios

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tpviz/tpviz/internal/setting"
)

const presetTestLoad = "\n[[load]]\nrate = 1\nsteps = [{ cpu = \"1ms\" }]\n"

func TestOtherKeysOverrideAPreset(t *testing.T) {
	for _, test := range []struct {
		text                     string
		expectedMin, expectedMax int
		expectedDesign           setting.Design
	}{
		{`pool = { preset = "tomcat" }`, 10, 200, ""},
		{`pool = { preset = "Tomcat", max-threads = 4 }`, 4, 4, ""},
		{`pool = { preset = "tomcat", min-threads = 300 }`, 300, 300, ""},
		{`pool = { preset = "java_executor" }`, 8, 8, ""},
		{`pool = { preset = "java-executor", max-threads = 16 }`, 16, 16, ""},
		{`pool = { preset = "java-executor", min-threads = 2, max-threads = 16 }`, 2, 16, ""},
		{`pool = { preset = "libuv", min-threads = 2 }`, 2, 2, ""},
		{`pool = { preset = "forkjoin" }`, 0, 264, ""},
		{"quota = 1.5\npool = { preset = \"tokio\" }", 2, 2, ""},
		{`pool = { preset = "dotnet" }`, 8, 1024, setting.CompensatingInjection},
		{`pool = { preset = "dotnet", design = "pool" }`, 8, 1024, ""},
	} {
		pool := mustResolve(t, test.text+presetTestLoad, newMachine(8, 1), Overrides{}).Pools[0]
		minThreads, maxThreads := pool.Settings.Int(setting.MinThreads), pool.Settings.Int(setting.MaxThreads)
		if minThreads != test.expectedMin || maxThreads != test.expectedMax || pool.Design != test.expectedDesign {
			t.Errorf("%s gives %d to %d threads and design %q, expected %+v", test.text, minThreads, maxThreads, pool.Design, test)
		}
	}
}

func TestEveryPresetResolvesOnAnyMachine(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var text strings.Builder
		for index, preset := range rapid.SliceOfN(rapid.SampledFrom(setting.Presets), 1, MaxPools).Draw(t, "presets") {
			text.WriteString("[[pool]]\nname = \"" + string(rune('a'+index)) + "\"\npreset = \"" + preset.Name + "\"\n")
		}
		file, err := Parse("test.toml", []byte(text.String()+presetTestLoad))
		if err == nil {
			_, err = file.Resolve(newMachine(rapid.SampledFrom([]int{1, 2, 64, 1024}).Draw(t, "cores"), 2), Overrides{})
		}
		if err != nil {
			t.Fatal(err)
		}
	})
}

func TestAnUnknownPresetNamesItsLine(t *testing.T) {
	_, err := Parse("test.toml", []byte("[pool]\npreset = \"tomcatt\""+presetTestLoad))
	if err == nil || !strings.Contains(err.Error(), "test.toml:2: preset") || !strings.Contains(err.Error(), `"tomcat"`) {
		t.Errorf("error = %v, expected the line, the key and a suggestion", err)
	}
}
