package sweep

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/analysis/report"
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/scenarios"
	"github.com/tpviz/tpviz/topology"
)

func parsePlan(fixed setting.Overrides, goal Goal, vary ...string) (*Sweep, error) {
	var axes []Axis
	for _, text := range vary {
		axis, err := ParseAxis(text)
		if err != nil {
			return nil, err
		}
		axes = append(axes, axis)
	}
	return Plan(axes, scenarios.Overrides{Settings: fixed}, goal)
}

func TestRunsAreOrderedSmallestFirst(t *testing.T) {
	for vary, expected := range map[string]string{
		" Active_Limit = 8, 1 .. 3":           "1|2|3|8",
		"idle-timeout=1 s,20MS":               "20ms|1s",
		"quota=1500m,50%":                     "0.5|1.5",
		"quota=2,0.5":                         "0.5|2",
		"db.permits=9,3;io.steal=off":         "3 false|9 false",
		"io.min-threads=1,4;IO.max-threads=2": "1 2",
		"max-threads=4,2;steal=off,on":        "2 false|2 true|4 false|4 true",
		"min-threads=1,4;max-threads=2,8":     "1 2|1 8|4 8",
	} {
		s, err := parsePlan(nil, Goal{}, strings.Split(vary, ";")...)
		if err != nil {
			t.Fatal(err)
		}
		var actual []string
		for _, r := range s.Runs {
			actual = append(actual, strings.Join(r.listValueTexts(), " "))
		}
		if strings.Join(actual, "|") != expected {
			t.Errorf("%s: %q", vary, actual)
		}
	}
}

func TestBadPlansNameTheCause(t *testing.T) {
	for vary, expected := range map[string]string{
		"active-limit": "such as", "threads=1": `"threads"`, "active-limit=0": "from 1", "active-limit=1,,2": `not ""`,
		"active-limit=4..1": "rising", "active-limit=2,2": "twice", "queue-limit=1,500,2,000": "1000", "quota=NaN": "CPUs",
		"queue-limit=1..9999999999": "at most", "queue-limit=1..40;active-limit=1..40": "at most", "idle-timeout=5": "no unit",
		"steal=on;steal=off": "twice", "steal=on;queues=shared;quota=1": "one or two", "min-threads=1": "fixed",
		"max-threads=2,8": "min-threads (4) is above", "io.max-threads=2": "min-threads (4) is above",
		"permits=1": "db.permits", "db.permits=0": "from 1", "db.permits=1.5": "whole", ".steal=on": "before its dot", "io.quota=1": "every pool",
		"db.permits=1;DB.permits=2": "twice", "io.threads=1": `"threads"`,
	} {
		_, err := parsePlan(setting.Overrides{setting.MinThreads: 4}, Goal{}, strings.Split(vary, ";")...)
		if err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: %v", vary, err)
		}
	}
}

func FuzzParseAxis(f *testing.F) {
	for _, seed := range []string{"active-limit=1..4,8", "quota=0.5", "steal=on", "idle-timeout=1s,2ms"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		axis, err := ParseAxis(text)
		if err != nil {
			return
		}
		again, err := ParseAxis(axis.Name + "=" + strings.Join(Run{Values: axis.Values}.listValueTexts(), ","))
		if err != nil || !slices.Equal(again.Values, axis.Values) {
			t.Errorf("%q was read as %v, and that as %v, %v", text, axis.Values, again.Values, err)
		}
	})
}

// newMeasuredSweep returns a sweep over 1 to 5 threads with the given throughput, p99 and rejections.
func newMeasuredSweep(t *testing.T, goal Goal, results ...[3]report.NullableFloat) *Sweep {
	s, _ := parsePlan(nil, goal, "max-threads=1..5")
	stop := errors.New("no more results")
	err := s.Execute(t.Context(), func(_ context.Context, i int) (*report.Report, error) {
		if i == len(results) {
			return nil, stop
		}
		r := new(report.Report)
		r.Throughput, r.Latency.P99, r.Tasks.Rejected = results[i][0], results[i][1], results[i][2]
		return r, nil
	})
	if errors.Is(err, stop) != (len(results) < 5) {
		t.Fatal(err)
	}
	return s
}

var results = [][3]report.NullableFloat{{100, 1, 50}, {150, 90, 0}, {198, 19, 0}, {200, 10, 0}, {200, 30, 0}}

func TestRecommendations(t *testing.T) {
	for _, c := range []struct {
		goal Goal
		run  int
		text string
	}{
		{Goal{P99: 20 * time.Millisecond}, 2, "max-threads 5 misses"},
		{Goal{P99: 100 * time.Millisecond}, 1, "Choose max-threads 2"},
		{Goal{Throughput: 199}, 3, "199 tasks a second"},
		{Goal{P99: 5 * time.Millisecond}, -1, "None meets the goal of p99 at most 5ms. The best is max-threads 4"},
		{Goal{}, 3, "about as good as the best"},
	} {
		if v := newMeasuredSweep(t, c.goal, results...).Recommend(); v.Run != c.run || !strings.Contains(v.Text, c.text) {
			t.Errorf("%v: %+v", c.goal, v)
		}
	}
}

func TestARunWithoutLatenciesIsNotRecommended(t *testing.T) {
	s := newMeasuredSweep(t, Goal{P99: time.Second}, [3]report.NullableFloat{0, report.NullableFloat(math.NaN()), 0})
	var text strings.Builder
	if err := s.WriteText(&text, true); err != nil || s.Recommend().Run != -1 || !strings.Contains(text.String(), "nothing to recommend") {
		t.Error(text.String(), err)
	}
}

func TestTextJSONAndCSVAgree(t *testing.T) {
	s := newMeasuredSweep(t, Goal{P99: 20 * time.Millisecond}, results[:4]...)
	var text, data, table strings.Builder
	if err := errors.Join(s.WriteText(&text, false), s.WriteJSON(&data), s.WriteCSV(&table)); err != nil {
		t.Fatal(err)
	}
	if strings.Count(text.String(), "\n> 3 ") != 2 {
		t.Errorf("the table and the plot do not both mark 3:\n%s", &text)
	}
	var parsed struct {
		Recommended map[string]string
		Runs        []runJSON
	}
	if err := json.Unmarshal([]byte(data.String()), &parsed); err != nil || parsed.Recommended["max-threads"] != "3" || len(parsed.Runs) != 4 || *parsed.Runs[0].MeetsGoal {
		t.Errorf("%+v, %v", parsed, err)
	}
	rows, err := csv.NewReader(strings.NewReader(table.String())).ReadAll()
	if err != nil || len(rows) != 5 || rows[3][slices.Index(rows[0], "latency-p99-ms")] != "19" || rows[3][slices.Index(rows[0], "recommended")] != "true" {
		t.Errorf("%v, %v", rows, err)
	}
}

func TestALowerBoundNeverMeetsAP99Goal(t *testing.T) {
	s, err := parsePlan(nil, Goal{P99: time.Second}, "max-threads=1,2")
	if err != nil {
		t.Fatal(err)
	}
	s.Runs[0].Report, s.Runs[1].Report = new(report.Report), new(report.Report)
	s.Runs[0].Report.Latency = report.DurationSummary{P99: 5, LowerBounds: []string{"p99"}}
	s.Runs[1].Report.Latency = report.DurationSummary{P99: 900}
	var text strings.Builder
	if err := s.WriteText(&text, true); err != nil || s.Recommend().Run != 1 || !strings.Contains(text.String(), ">5ms") {
		t.Errorf("expected run 1 to be chosen over the lower bound, error %v:\n%s", err, &text)
	}
	s.Goal.P99 = 0
	if s.Recommend().Run != 1 {
		t.Errorf("without a goal: %s", s.Recommend().Text)
	}
}

func TestTargetedAxesOverrideOnlyTheirTarget(t *testing.T) {
	file, err := scenarios.Parse("test.toml", []byte(`pool = [{name="web", max-threads=9}, {name="io"}]
		resource = [{name="cache", permits=7}, {name="db.main", permits=1}]
		load = {rate=1, steps=[]}`))
	if err != nil {
		t.Fatal(err)
	}
	machine := scenarios.Machine{Topology: topology.Uniform(1, 2, 1)}
	s, _ := parsePlan(nil, Goal{}, "IO.max_threads=3,4", "db.main.permits=5")
	scenario, err := file.Resolve(machine, s.Runs[1].Overrides)
	if err != nil {
		t.Fatal(err)
	}
	actual := []int{scenario.Pools[0].Settings.Int(setting.MaxThreads), scenario.Pools[1].Settings.Int(setting.MaxThreads), scenario.Resources[0].Permits, scenario.Resources[1].Permits}
	if expected := []int{9, 4, 7, 5}; !slices.Equal(actual, expected) {
		t.Errorf("max-threads and permits are %v, expected %v", actual, expected)
	}
	for vary, expected := range map[string]string{"wbe.steal=on": `no pool "wbe"`, "cahce.permits=1": `did you mean "cache"`} {
		s, _ := parsePlan(nil, Goal{}, vary)
		if _, err := file.Resolve(machine, s.Runs[0].Overrides); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: error %v, expected %q", vary, err, expected)
		}
	}
}

func TestRunsWithClientsAreJudgedByGoodput(t *testing.T) {
	s := newMeasuredSweep(t, Goal{Throughput: 150}, results[2:4]...)
	for i, requests := range []report.Requests{{Failed: 900, HasClients: true}, {HasClients: true}} {
		s.Runs[i].Report.Requests, s.Runs[i].Report.Goodput = requests, report.NullableFloat(190*i)
	}
	var text strings.Builder
	if err := s.WriteText(&text, true); err != nil || s.Recommend().Run != 1 || !strings.Contains(text.String(), "goodput") {
		t.Errorf("expected run 1 to be recommended, error %v:\n%s", err, &text)
	}
}
