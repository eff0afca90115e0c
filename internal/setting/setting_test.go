package setting

import (
	"strings"
	"testing"
)

func TestOverridesConstrainDefaults(t *testing.T) {
	for _, c := range []struct {
		overrides        Overrides
		machine          Machine
		min, max, active Value
	}{
		{nil, Machine{CPUs: 8}, 8, 256, 8},
		{nil, Machine{CPUs: 128, Quota: 2.9}, 2, 512, 2},
		{nil, Machine{CPUs: 8, Quota: 0.5}, 1, 256, 1},
		{nil, Machine{CPUs: 4096}, 4096, MaxThreadCount, 4096},
		{Overrides{MaxThreads: 1}, Machine{CPUs: 8}, 1, 1, 1},
		{Overrides{MinThreads: 300}, Machine{CPUs: 8}, 300, 300, 8},
		{Overrides{MinThreads: 0}, Machine{CPUs: 8}, 0, 256, 8},
		{Overrides{ActiveLimit: 400}, Machine{CPUs: 8}, 400, 400, 400},
		{Overrides{ActiveLimit: 4, MaxThreads: 2}, Machine{CPUs: 8}, 2, 2, 4},
	} {
		v, err := Resolve(c.overrides, c.machine)
		if err != nil || v[MinThreads] != c.min || v[MaxThreads] != c.max || v[ActiveLimit] != c.active {
			t.Errorf("%v on %+v: %v, %v", c.overrides, c.machine, v, err)
		}
	}
}

func TestWithKeepsMinBelowMax(t *testing.T) {
	v := Values{MinThreads: 4, MaxThreads: 8}
	raised, _ := v.With(MinThreads, 9)
	lowered, _ := v.With(MaxThreads, 2)
	if raised[MaxThreads] != 9 || lowered[MinThreads] != 2 {
		t.Errorf("raised %v, lowered %v", raised, lowered)
	}
}

func TestParseAcceptsCaseAndSpacingVariants(t *testing.T) {
	for _, c := range []struct {
		id             ID
		text, expected string
	}{
		{MaxThreads, " 16.0 ", "16"}, {Steal, "OFF", "false"}, {WhenFull, "Caller_Runs", "caller-runs"}, {IdleTimeout, "1.5 S", "1.5s"},
	} {
		if v, err := c.id.Parse(c.text); err != nil || c.id.Format(v) != c.expected {
			t.Errorf("%s %q: %v, %v", c.id, c.text, v, err)
		}
	}
}

func TestBooleanDisplayFormRoundTrips(t *testing.T) {
	for value, expected := range map[Value]string{StealOn: "on", StealOff: "off"} {
		shown := Steal.FormatForDisplay(value)
		if parsed, err := Steal.Parse(shown); shown != expected || err != nil || parsed != value {
			t.Errorf("%d shows as %q, which reads as %d, %v", value, shown, parsed, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range []string{"8", "-1", "2.5", "nan", "1e99", "true", "10ms", ""} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for id := range ID(Count) {
			v, err := id.Parse(text)
			if err != nil {
				if !strings.HasPrefix(err.Error(), id.String()) {
					t.Errorf("%q does not name %s", err, id)
				}
			} else if parsed, err := id.Parse(id.Format(v)); err != nil || parsed != v {
				t.Errorf("%s %q is %d, and then %d, %v", id, text, v, parsed, err)
			}
		}
	})
}
