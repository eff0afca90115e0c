package scenarios

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/tpviz/tpviz/internal/setting"
)

const checkoutScenario = `name = "checkout"
duration = "1.5s"
seed = 1

[pool]
max-threads = 16
steal = false

[[load]]
name = "api"
rate = 800
arrivals = "poisson"
steps = [{ cpu = "300us" }, { block = "exp(10ms)" }]
`

func mustResolve(t testing.TB, text string, m Machine, o Overrides) *Scenario {
	t.Helper()
	file, err := Parse("test.toml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	s, err := file.Resolve(m, o)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestEquivalentSpellingsResolveIdentically(t *testing.T) {
	expected := mustResolve(t, checkoutScenario, newMachine(4, 1), Overrides{})
	if expected.Duration != 1500*time.Millisecond || expected.Loads[0].Rate != 800 || expected.Pools[0].Settings[setting.MaxThreads] != 16 {
		t.Fatalf("read %+v", expected)
	}
	windows := strings.ReplaceAll(checkoutScenario, "\n", "\r\n")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	texts := []string{windows, "\ufeff" + windows, wide, strings.TrimSpace(checkoutScenario)}
	for _, edit := range [][2]string{
		{`"1.5s"`, `"1.5 s"`}, {`"1.5s"`, `" 1500MS "`}, {"300us", "300µs"}, {"300us", "300μs"}, {"exp(10ms)", "EXP( 10 MS )"},
		{"800", "800.0"}, {"800", "8e2"}, {"800", `"800"`}, {"800", `"200 per CPU"`}, {"800", "0x320"}, {"16", "16.0"}, {"16", `"4/cpu"`},
		{"seed = 1", "seed =\u00a01.0"}, {"max-threads", "Max_Threads"}, {"false", `"Off"`}, {"poisson", "Poisson"},
		{"[pool]", "[[POOL]]"}, {"[[load]]", "[load]"},
		{`steps = [{ cpu = "300us" }, { block = "exp(10ms)" }]`, "[[load.steps]]\ncpu = '300us'\n[[load.steps]]\nblock = 'exp(10ms)'"},
	} {
		texts = append(texts, strings.Replace(checkoutScenario, edit[0], edit[1], 1))
	}
	for _, text := range texts {
		if got := mustResolve(t, text, newMachine(4, 1), Overrides{}); !reflect.DeepEqual(got, expected) {
			t.Errorf("%q\nwas read as %+v", text, got)
		}
	}
}

func TestErrorNamesFileLineKeyAndExpectedValue(t *testing.T) {
	const step = `{ cpu = "300us" }`
	for _, c := range []struct{ old, new, want string }{
		{"rate", "rtae", `:11: rtae: unknown key; did you mean "rate"?`},
		{"max-threads", "max-thread", `:6: max-thread: unknown key; did you mean "max-threads"?`},
		{"[[load]]", "[[loads]]", `:9: loads: unknown key; did you mean "load"?`},
		{"seed = 1", "max-threads = 1", ":3: max-threads: this key belongs under [pool]"},
		{"steal = false", `duration = "1s"`, ":7: duration: this key belongs at the top"},
		{`"1.5s"`, "10", `:2: duration: "10" has no unit`},
		{`"1.5s"`, `"1,5s"`, `:2: duration: "1,5s" is not a duration`},
		{`"1.5s"`, `"25h"`, ":2: duration: expected a duration from 1ms to 24h"},
		{`"1.5s"`, "1.5s", ":2: not valid TOML"},
		{`"300us"`, `"300"`, `:13: cpu: "300" has no unit`},
		{`"300us"`, `"-1ms"`, `:13: cpu: "-1ms" is negative`},
		{"exp(10ms)", "exp(10)", `:13: block: "10" has no unit`},
		{"exp(10ms)", "exp(1ms, 2ms)", ":13: block: expected exp(MEAN)"},
		{"exp(10ms)", "uniform(2ms, 1ms)", ":13: block: expected uniform(MIN, MAX)"},
		{"exp(10ms)", "unifrom(1ms, 2ms)", `did you mean "uniform"?`},
		{"poisson", "poison", `:12: arrivals: "poison" is not known; did you mean "poisson"?`},
		{"seed = 1", "quota = 0", ":3: quota must be from 0.01 to 4096 CPUs"},
		{"seed = 1", "seed = -1", ":3: seed: expected a number from 0"},
		{"seed = 1", "seed = 1.5", ":3: seed: expected a whole number"},
		{"seed = 1", "seed = 1\nSeed = 2", ":4: seed: already given on line 3"},
		{"seed = 1", "seed = 1\nseed = 2", ":4: seed: already given on line 3"},
		{"16", "2.5", ":6: max-threads must be a whole number from 1 to 8192"},
		{"16", "100000", ":6: max-threads must be a whole number from 1 to 8192"},
		{"steal = false", "min-threads = 17", ":7: min-threads (17) is above max-threads (16)"},
		{"[pool]", "[[pool]]\nname = 'a'\nmax-threads = 8192\n[[pool]]", "adds up to 8208 over the pools"},
		{"steal = false", "thread-priority = 'highest'", `:7: thread-priority: is valid only with scheduler = "windows"`},
		{"800", "nan", ":11: rate: expected a number"},
		{"800", "1e9", ":11: rate: expected a number from 0.00001 to 50000000"},
		{"800", `"1,000"`, ":11: rate: expected a number"},
		{"rate = 800", "", ":9: load: expected one of rate, count, utilization or clients"},
		{"rate = 800", "rate = 1\ncount = 1", ":12: count: conflicts with rate"},
		{"rate = 800", "count = 5", ":12: arrivals: a count arrives at once"},
		{"rate = 800", "utilization = 70", `:11: utilization: expected a share from 0 to 10, such as 0.7 or "70%"`},
		{"rate = 800", "rate = 1\nevery = '1s'", `:12: every: is valid only with arrivals = "burst"`},
		{"rate = 800", "rate = 1\nstart = '2s'", ":12: start: 2s is after the scenario's duration"},
		{"rate = 800", "rate = 1\npool = 'mian'", `:12: pool: "mian" is not known; did you mean "main"?`},
		{"rate = 800", "rate = 1\ncpus = 2", ":12: cpus: expected a list of CPUs"},
		{"rate = 800", "rate = 1\ncpus = [9]", ":12: cpus: CPU 9 is not one of the 4 allowed"},
		{step, `"300us"`, ":13: steps: expected a table"},
		{step, "\n{},", ":14:"},
		{step, `{ cpu = "1ms", block = "1ms" }`, ":13: block: conflicts with cpu"},
		{step, `{ cpu = "1ms", chance = 5 }`, ":13: chance: expected a share from 0 to 1"},
		{step, `{ cpu = "1ms", depth = 2 }`, ":13: depth: is not valid with cpu"},
		{step, `{ touch = 4096 }`, ":13: touch: expected a size with its unit"},
		{step, `{ touch = "256MiB" }`, ":13: touch: on 4 CPUs this is 1 GiB in all"},
		{step, `{ lock = "a", steps = [{ async = "1ms" }] }`, ":13: async: cannot be nested here"},
		{step, `{ fork = 2000, steps = [] }`, ":13: fork: expected a whole number from 1 to 1024"},
		{step, `{ fork = 2, depth = 21, steps = [] }`, ":13: depth: expected a whole number from 1 to 20"},
		{step, `{ fork = 100, depth = 4, steps = [] }`, ":13: fork: a width of 100 to a depth of 4"},
		{"[pool]", "[[change]]\nat = '1s'\n[pool]", ":5: change: nothing changes"},
		{"[pool]", "[[change]]\nat = '1s'\nmin-threads = 9\nmax-threads = 5\n[pool]", ":5: change: min-threads (9) is above max-threads (5)"},
		{"[pool]", "[[change]]\nat = '1s'\nquota = 1\n[pool]", ":7: quota: only a scenario that starts with a quota"},
		{"[pool]", "[[variant]]\nname = 'v'\nload.rtae = 1\n[pool]", `:7: rtae: unknown key; did you mean "rate"?`},
		{"[pool]", "[[variant]]\nname = 'v'\nload = { name = 'apj', rate = 1 }\n[pool]", `:7: load: steps is missing for the new load "apj"; to change a load, did you mean "api"?`},
		{"[pool]", "[[variant]]\nname = 'v'\npool = { name = 'mian', steal = true }\n[pool]", `:7: pool: nothing uses the new pool "mian"; to change a pool, did you mean "main"?`},
		{"seed = 1", `"\u001b[2J" = 1`, ":3: \ufffd[2j: unknown key"},
		{checkoutScenario, "", ":1: there are no tasks"},
		{"seed = 1", strings.Repeat("#", MaxFileBytes), "limited to 256 KiB"},
	} {
		file, err := Parse("mine.toml", []byte(strings.Replace(checkoutScenario, c.old, c.new, 1)))
		if err == nil {
			_, err = file.Resolve(newMachine(4, 1), Overrides{})
		}
		if err == nil || !strings.HasPrefix(err.Error(), "mine.toml:") || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.60s: got %v, expected %s", c.new, err, c.want)
		}
	}
}

func TestFlagsOverrideFileAndDefaultsUseQuota(t *testing.T) {
	text := strings.Replace(checkoutScenario, "steal = false", "min-threads = 8", 1)
	s := mustResolve(t, text, newMachine(8, 1), Overrides{
		Settings: setting.Overrides{setting.MaxThreads: 4}, Duration: time.Minute, Seed: new(uint64(0)), Quota: 2.5,
	})
	v := s.Pools[0].Settings
	if v[setting.MinThreads] != 4 || v[setting.MaxThreads] != 4 || v[setting.ActiveLimit] != 2 || s.Seed != 0 || s.Loads[0].Stop != time.Minute {
		t.Errorf("got %+v", s)
	}
}

func TestQuotaAcceptsCommandLineFormats(t *testing.T) {
	for _, quota := range []string{"0.5", `"500m"`, `"50%"`, `"0.25 per cpu"`} {
		s := mustResolve(t, "quota = "+quota+"\n"+checkoutScenario+"[[change]]\nat = '1s'\nquota = "+quota, newMachine(2, 1), Overrides{})
		if s.Quota != 0.5 || s.Changes[0].Command.Argument != 0.5 {
			t.Errorf("%s: got %+v", quota, s)
		}
	}
}

func TestMinThreadsFlagDoesNotRaiseMaxThreads(t *testing.T) {
	for _, maxThreads := range []string{"16", `"4 per cpu"`} {
		file, err := Parse("mine.toml", []byte(strings.Replace(checkoutScenario, "16", maxThreads, 1)))
		if err != nil {
			t.Fatal(err)
		}
		flags := setting.Overrides{setting.MinThreads: 99}
		const expected = "mine.toml:6: min-threads (99) is above this file's max-threads (16)"
		if _, err := file.Resolve(newMachine(4, 1), Overrides{Settings: flags}); err == nil || !strings.HasPrefix(err.Error(), expected) {
			t.Errorf("%s: got %v", maxThreads, err)
		}
		flags[setting.MaxThreads] = 99
		if _, err := file.Resolve(newMachine(4, 1), Overrides{Settings: flags}); err != nil {
			t.Errorf("%s, with both flags: %v", maxThreads, err)
		}
	}
}

func TestVariantPatchesByNameWithoutMutatingFile(t *testing.T) {
	file, err := Parse("test.toml", []byte(checkoutScenario+`
[[variant]]
name = "split"
pool = [{ max-threads = 3 }, { name = "io" }]
load = { name = "API", utilization = 0.3, pool = "io" }
`))
	if err != nil {
		t.Fatal(err)
	}
	s, err := file.Resolve(newMachine(2, 1), Overrides{Variant: "Split"})
	if err != nil {
		t.Fatal(err)
	}
	if first := s.Pools[0].Settings; len(s.Pools) != 2 || first[setting.MaxThreads] != 3 || first[setting.Steal] != setting.StealOff ||
		len(s.Loads) != 1 || s.Loads[0].Pool != 1 || s.Loads[0].Rate != 2000 {
		t.Errorf("got %+v", s)
	}
	if s, _ := file.Resolve(newMachine(2, 1), Overrides{}); len(s.Pools) != 1 || s.Loads[0].Rate != 800 {
		t.Errorf("the default variant changed to %+v", s)
	}
	if _, err := file.Resolve(newMachine(2, 1), Overrides{Variant: "spilt"}); err == nil || !strings.Contains(err.Error(), `did you mean "split"?`) {
		t.Errorf("got %v", err)
	}
}

func TestOpenFindsNamesAndFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("mine.toml", []byte(checkoutScenario), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, expected := range map[string]string{"": "mixed", "Lock_Convoy": "lock-convoy", "mine.toml": "checkout"} {
		if file, err := Open(name); err != nil || file.Name != expected {
			t.Errorf("%q: got %v, %v", name, file, err)
		}
	}
	for name, expected := range map[string]string{"skwed": `"skewed"?`, "convoy": `"lock-convoy"?`, "mine": `"mine.toml"?`, "zzzzzz": "mixed, burst"} {
		if _, err := Open(name); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%q: got %v, expected %s", name, err, expected)
		}
	}
	if _, err := Open(filepath.Join("no", "such.toml")); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(checkoutScenario))
	f.Add([]byte(allFeaturesScenario))
	for _, file := range LoadCatalogue() {
		f.Add(file.Text)
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		file, err := Parse("fuzz.toml", text)
		if err != nil {
			if message := err.Error(); !strings.HasPrefix(message, "fuzz.toml:") || strings.ContainsAny(message, "\x1b\r\n") {
				t.Fatalf("bad message %q", message)
			}
			return
		}
		for _, variant := range append(file.VariantNames(), "") {
			s, err := file.Resolve(newMachine(3, 2), Overrides{Variant: variant})
			if err != nil {
				continue
			}
			var last time.Duration
			for _, a := range collectArrivals(s.Stream(true), 50) {
				if a.At < last {
					t.Fatalf("an arrival at %v after one at %v", a.At, last)
				}
				last = a.At
				for op, ok := a.Task.Next(); ok; op, ok = a.Task.Next() {
					if op.Time < 0 || op.Time > MaxStepTime {
						t.Fatalf("step duration %v is outside [0, %v]", op.Time, MaxStepTime)
					}
				}
			}
		}
	})
}
