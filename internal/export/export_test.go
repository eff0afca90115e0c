package export

import (
	"bytes"
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/recording"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/schedule"
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/internal/testutil/sampletest"
	"github.com/tpviz/tpviz/topology"
)

const (
	sampleInterval = 100 * time.Millisecond
	intervalCount  = 100 // sample intervals

	// markup would be a formula, an element or an escape sequence if it did not stay text.
	markup = "=1+1;@SUM(A1)\"><img src=x onerror=alert(1)></script>\x1b[31m\n"
)

type buffer struct{ bytes.Buffer }

func (*buffer) Close() error { return nil }

// createRecording returns a recording in which every name is text, and the quota throttles if limit exceeds 1. It
// has 1,000 tasks per second of limit milliseconds each.
func createRecording(t testing.TB, text string, limit setting.Value) []byte {
	topo := topology.Uniform(1, 2, 1)
	topo.Model = text
	var out buffer
	w := recording.NewWriter(&out, sample.Info{Kind: sample.Live, Name: text, Variant: text, Topology: topo})
	w.StoresSchedule = true
	var latency sample.HistogramRecorder
	for n := range sample.Count(intervalCount + 1) {
		at, over := time.Duration(n)*sampleInterval, sample.Count(limit-1)
		settings, _ := setting.Resolve(setting.Overrides{setting.ActiveLimit: limit, setting.MinThreads: 1}, setting.Machine{CPUs: 2})
		tasks, durations := sample.Tasks{Submitted: 100 * n, Completed: 100 * n}, latency.Histogram()
		s := &sample.Sample{
			At: at, CPUs: []sample.CPU{{Busy: sample.Nanos(at), Queued: n % 7}, {Busy: sample.Unknown}},
			Pools:   []sample.Pool{{Name: text, Settings: &settings, Tasks: tasks, Running: sample.Count(limit), Pinning: sample.Pinned}},
			Loads:   []sample.Load{{Name: text, Tasks: tasks, Run: durations, Latency: durations}},
			Workers: []sample.Worker{{ID: 0, Name: text, Task: text, BlockedAt: text, State: sample.State(n / 10 % 2)}, {ID: 1 + int(n)/50, HomeCPU: 1}},
			Steals:  []sample.Steal{{Thief: 0, Victim: 1, Tasks: 1 + n}, {Thief: 1, Victim: 0, Tasks: 1 + 2*n}},
			Process: sample.Process{CPUTime: sample.Nanos(at), Switches: sample.Unknown},
			Quota: &sample.Quota{
				Group: text, CPUs: 1, Period: sampleInterval, Periods: n, ThrottledPeriods: n * over, Throttled: sample.Nanos(at) * sample.Nanos(over),
				Used: sample.Nanos(at), Ended: []sample.Period{{End: at, WasThrottled: over > 0}},
			},
		}
		if n > 0 {
			s.Schedule = &schedule.Batch{
				Start: at - sampleInterval, End: at, Threads: []schedule.Thread{{TID: 7, Name: text}},
				Spans: []schedule.Span{{Start: at - sampleInterval, End: at, TID: 7, CPU: 1, TaskID: schedule.NoTask}},
			}
		}
		if n == 30 {
			s.Events = []sample.Event{{At: at, Kind: sample.EventChanged, CPU: sample.Unknown, Text: text}}
		}
		if err := w.Write(s); err != nil {
			t.Fatal(err)
		}
		for range 100 {
			latency.Record(time.Duration(limit) * time.Millisecond)
		}
	}
	if err := w.Close(nil); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func readTimeRange(t testing.TB, data []byte) TimeRange {
	r, err := recording.Read(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	return TimeRange{Log: &r.SampleLog}
}

type converter func(context.Context, io.Writer, TimeRange) error

func newCSVConverter(table Table) converter {
	return func(ctx context.Context, out io.Writer, c TimeRange) error { return WriteCSV(ctx, out, c, table) }
}

func listConverters() []converter {
	all := []converter{WriteHTML, WritePerfetto}
	for _, table := range Tables {
		all = append(all, newCSVConverter(table))
	}
	return all
}

func convert(t *testing.T, exporter converter, timeRange TimeRange) string {
	var out strings.Builder
	if err := exporter(t.Context(), &out, timeRange); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func readCSVRows(t *testing.T, table Table, timeRange TimeRange) [][]string {
	rows, err := csv.NewReader(strings.NewReader(convert(t, newCSVConverter(table), timeRange))).ReadAll()
	if err != nil {
		t.Fatalf("%s: %v", table.Name, err)
	}
	return rows
}

func TestCSVHasValuesAndEmptyUnknownCells(t *testing.T) {
	timeRange := readTimeRange(t, createRecording(t, "api", 2))
	rows := readCSVRows(t, Tables[0], timeRange)
	if len(rows) != 1+intervalCount {
		t.Fatalf("%d rows", len(rows))
	}
	for column, expected := range map[string]string{
		"seconds": "10", "throughput": "1000", "steals_per_s": "30", "throttled_share": "1", "active_limit": "2",
		"findings": "quota-throttled", "switches_per_s": "", "queue_wait_p99_ms": "",
	} {
		if actual := rows[intervalCount][slices.Index(rows[0], column)]; actual != expected {
			t.Errorf("%s is %q, expected %q", column, actual, expected)
		}
	}
	timeRange.From, timeRange.To = 2*time.Second, 3*time.Second
	rows = readCSVRows(t, Tables[0], timeRange)
	if len(rows) != 11 || rows[1][0] != "2.1" || rows[10][len(rows[0])-1] == "" {
		t.Errorf("from 2s to 3s: %v", rows)
	}
}

func TestScheduleRowsJoinBatchesAndAreCutToTheRange(t *testing.T) {
	timeRange := readTimeRange(t, createRecording(t, "api", 2))
	timeRange.From, timeRange.To = 2050*time.Millisecond, 3*time.Second
	rows := readCSVRows(t, Tables[slices.IndexFunc(Tables, func(table Table) bool { return table.Name == "schedule" })], timeRange)
	if expected := [][]string{{"2.050000000", "0.950000000", "1", "7", "running", "api"}}; !slices.EqualFunc(rows[1:], expected, slices.Equal) {
		t.Errorf("rows are %q, expected %q", rows[1:], expected)
	}
}

func TestCSVEscapesFormulas(t *testing.T) {
	formula := regexp.MustCompile(`(^|;)\s*[-+=@]|[\x00-\x1f]`)
	for _, table := range Tables {
		cells := slices.Concat(readCSVRows(t, table, readTimeRange(t, createRecording(t, markup, 2)))...)
		if i := slices.IndexFunc(cells, formula.MatchString); i >= 0 {
			t.Errorf("%s has the cell %q", table.Name, cells[i])
		}
		if table.Name != "cpus" && len(cells) > len(table.columns)+1 && !strings.Contains(strings.Join(cells, ""), "SUM(A1)") {
			t.Errorf("%s has lost the text", table.Name)
		}
	}
}

func TestHTMLIsSelfContainedAndEscaped(t *testing.T) {
	timeRange := readTimeRange(t, createRecording(t, markup, 2))
	timeRange.Warning = markup
	page := convert(t, WriteHTML, timeRange)
	for _, expected := range []string{"&lt;img src=x", "quota-throttled", "1k/s", "Quota throttling", "<svg", "active-limit"} {
		if !strings.Contains(page, expected) {
			t.Errorf("the page lacks %q", expected)
		}
	}
	if found := regexp.MustCompile(`<img src=x|\x1b|https?:|href=|url\(|NaN|Inf\b|ZgotmplZ`).FindString(page); found != "" {
		t.Errorf("the page has %q", found)
	}
	if strings.Count(page, "</script>") != 1 {
		t.Error("text can end the script")
	}
}

// checkTrace validates text against the Trace Event Format, and returns its events.
func checkTrace(t *testing.T, text string) []traceEvent {
	var file struct{ TraceEvents []traceEvent }
	if err := json.Unmarshal([]byte(text), &file); err != nil {
		t.Fatal(err)
	}
	named, spans, flows := map[track]bool{}, map[track][]traceEvent{}, map[int][]traceEvent{}
	for _, e := range file.TraceEvents {
		switch target := (track{e.PID, e.TID}); e.Phase {
		case "M":
			named[target] = named[target] || e.Args.Name != ""
		case "X":
			if before := spans[target]; !named[target] || *e.Duration < 0 || len(before) > 0 && e.At < before[len(before)-1].At+*before[len(before)-1].Duration-1e-6 {
				t.Fatalf("a slice is on no track, or overlaps: %+v", e)
			}
			spans[target] = append(spans[target], e)
		case "s", "f":
			if last := spans[target][len(spans[target])-1]; e.At < last.At || e.At > last.At+*last.Duration || (e.Phase == "f") != (e.Binding == "e") {
				t.Fatalf("a flow binds to no slice: %+v", e)
			}
			flows[e.Flow] = append(flows[e.Flow], e)
		case "C":
			if e.Args.Value == nil {
				t.Fatalf("a counter has no value: %+v", e)
			}
		case "i":
		default:
			t.Fatalf("unknown phase: %+v", e)
		}
	}
	for _, ends := range flows {
		if len(ends) != 2 || ends[0].Phase != "s" || ends[1].Phase != "f" || ends[0].At > ends[1].At || ends[0].Name != ends[1].Name || ends[0].Category != ends[1].Category {
			t.Fatalf("a flow does not run from a start to a finish: %+v", ends)
		}
	}
	return file.TraceEvents
}

func TestTraceHasWorkersStealsAndCounters(t *testing.T) {
	timeRange := readTimeRange(t, createRecording(t, markup, 2))
	text := convert(t, WritePerfetto, timeRange)
	if text != convert(t, WritePerfetto, timeRange) {
		t.Error("two exports differ")
	}
	var stolen int64
	counts, workerTime := map[string]int{}, map[int]float64{}
	for _, e := range checkTrace(t, text) {
		counts[e.Phase]++
		counts[e.Name]++
		counts[e.Category]++
		if strings.HasPrefix(e.Name, "stole") {
			stolen += e.Args.Tasks
		}
		if e.Category == "state" {
			workerTime[e.TID] += *e.Duration / 1e6
		}
	}
	total := 0.0
	for _, seconds := range workerTime {
		total += seconds
	}
	if stolen != 3*intervalCount || counts["s"] != 2*intervalCount || len(workerTime) != 3 || total != 20 {
		t.Errorf("%d tasks stolen in %d flows; workers lived %v", stolen, counts["s"], workerTime)
	}
	for name, expected := range map[string]int{"cpu 0 queued": intervalCount + 1, "throttled_periods": intervalCount + 1, "throttled": 1, "finding": 1, "i": 1} {
		if counts[name] != expected {
			t.Errorf("%d of %q, expected %d", counts[name], name, expected)
		}
	}
}

type fullDisk struct{}

var errFull = errors.New("full")

func (fullDisk) Write([]byte) (int, error) { return 0, errFull }

func TestEveryFormatHandlesWriteErrorAndEmptyRecording(t *testing.T) {
	data := createRecording(t, "api", 1)
	for i, exporter := range listConverters() {
		if err := exporter(t.Context(), fullDisk{}, readTimeRange(t, data)); !errors.Is(err, errFull) {
			t.Errorf("format %d: %v", i, err)
		}
		if convert(t, exporter, readTimeRange(t, data[:30])) == "" {
			t.Errorf("format %d is empty", i)
		}
	}
	checkTrace(t, convert(t, WritePerfetto, readTimeRange(t, data[:30])))
}

func TestCompareShowsWhatDiffers(t *testing.T) {
	var runs [2]Run
	for i := range runs {
		var err error
		runs[i], err = ReadRun(t.Context(), "file", readTimeRange(t, createRecording(t, markup, setting.Value(2-i))))
		if err != nil {
			t.Fatal(err)
		}
	}
	c := Compare(runs[0], runs[1])
	if expected := []SettingPair{{"active-limit", "2", "1"}}; !slices.Equal(c.Settings, expected) {
		t.Errorf("settings %v", c.Settings)
	}
	text := c.FormatText()
	for _, expected := range []string{`throughput +1k/s +1k/s +same`, `latency max +2ms +1ms +2x lower`, `periods throttled +100% +0%`, `quota-throttled +\S+-10s +no`} {
		if !regexp.MustCompile(expected).MatchString(text) || strings.Contains(text, "\x1b") {
			t.Errorf("no %q in\n%s", expected, text)
		}
	}
	if _, err := json.Marshal(c); err != nil {
		t.Error(err)
	}
}

func TestARecordingWithoutAHeaderClaimsNoSource(t *testing.T) {
	page := convert(t, WriteHTML, readTimeRange(t, nil))
	if claim := regexp.MustCompile(`ATTACHED|PID 0|0 CPUs`).FindString(page); claim != "" {
		t.Errorf("it says %q", claim)
	}
}

func TestFormatTimeRounds(t *testing.T) {
	for at, expected := range map[time.Duration]string{0: "0s", 1234: "1.23µs", 906739308: "907ms", 2923456789: "2.92s", time.Minute: "1m", 61234567890: "1m1.23s"} {
		if actual := formatTime(at); actual != expected {
			t.Errorf("%d is %s, expected %s", at, actual, expected)
		}
	}
}

func TestHTMLListsBusiestThreads(t *testing.T) {
	s := sampletest.NewScript(topology.Uniform(1, 2, 1))
	s.Info.Kind = sample.External
	s.AddWorkers(20, sample.Asleep)
	s.AddWorkers(1, sample.Running)[0].Name = "hot<b>"
	var out buffer
	w := recording.NewWriter(&out, s.Info)
	for _, gap := range []time.Duration{0, time.Second} {
		if err := w.Write(s.Advance(gap)); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(nil); err != nil {
		t.Fatal(err)
	}
	if page := convert(t, WriteHTML, readTimeRange(t, out.Bytes())); !regexp.MustCompile(`Busiest threads.*\s*<tr><td>hot&lt;b&gt;.*100%`).MatchString(page) {
		t.Error(page)
	}
}
