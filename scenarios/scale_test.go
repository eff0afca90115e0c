package scenarios

import (
	"slices"
	"strings"
	"testing"

	"github.com/tpviz/tpviz/internal/sample"
)

func TestScaledValueOutOfRangeIsRejected(t *testing.T) {
	const steps = `;steps=[{cpu="1us"}]`
	for text, expected := range map[string]string{
		`[[load]];rate="30000000 per cpu"` + steps:                          `rate: "30000000 per cpu" is 120000000 on this machine, and the limit is 50000000`,
		`[[load]];count="30000000 per core"` + steps:                        `count: "30000000 per core" is 120000000 on this machine, and the limit is 50000000`,
		`[[load]];count=1;steps=[{fork="600 per cpu",steps=[{cpu="1us"}]}]`: `fork: "600 per cpu" is 2400 on this machine, and the limit is 1024`,
		`quota="2000 per cpu";[[load]];count=1` + steps:                     `quota: "2000 per cpu" is 8000 on this machine, and the limit is 4096`,
		`quota="0.001 per cpu";[[load]];count=1` + steps:                    `quota: "0.001 per cpu" is 0.004 on this machine, and the minimum is 0.01`,
		`[[sim.rival]];threads="3000 per cpu";[[load]];count=1` + steps:     `threads: "3000 per cpu" is 12000 on this machine, and the limit is 8192`,
		`[[load]];utilization=0.001;steps=[{cpu="1h"}]`:                     `utilization: this is 1.11e-06 tasks a second, and the minimum is 0.00001`,
	} {
		file, err := Parse("test.toml", []byte(strings.ReplaceAll(text, ";", "\n")))
		if err != nil {
			t.Fatal(err)
		}
		if _, err := file.Resolve(newMachine(4, 1), Overrides{}); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: got %v, expected %s", text, err, expected)
		}
	}
}

func TestScaledSettingPastItsLimitIsListed(t *testing.T) {
	const text = "[pool]\nmax-threads='3000 per cpu'\nactive-limit='0.1 per cpu'\n[[load]]\ncount='0.1 per cpu'\nsteps=[{cpu='1us'}]"
	s := mustResolve(t, text, newMachine(4, 1), Overrides{})
	expected := []sample.LoweredSetting{{Name: "max-threads", Requested: 12000, Value: MaxThreads}}
	if !slices.Equal(s.LoweredSettings, expected) || s.Loads[0].Count != 1 {
		t.Errorf("got %+v", s)
	}
}
