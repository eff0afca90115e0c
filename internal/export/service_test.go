package export

import (
	"strings"
	"testing"

	"github.com/tpviz/tpviz/internal/recording"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/testutil/sampletest"
	"github.com/tpviz/tpviz/topology"
)

// recordService records an executor whose threadCount workers wait for target, with one unavailable signal.
func recordService(t *testing.T, threadCount, queuedCount sample.Count, target string) TimeRange {
	s := sampletest.NewScript(topology.Uniform(1, 2, 1))
	s.DeclareExecutor(threadCount, threadCount, queuedCount)
	s.AddWaiters(int(threadCount), sample.WaitSocket, target)
	s.State.Service.Listeners = []sample.Listener{{Address: "127.0.0.1:80", Queued: 7, BacklogLimit: 100}}
	s.State.Unavailable = []sample.Unavailable{{Signal: "cgroup", Reason: "it is hidden", Remedy: "run on the host"}}
	var out buffer
	w := recording.NewWriter(&out, s.Info)
	for range 20 {
		_ = w.Write(s.Advance(sampleInterval)) // Close returns the error too
	}
	if err := w.Close(nil); err != nil {
		t.Fatal(err)
	}
	return readTimeRange(t, out.Bytes())
}

func expectSubstrings(t *testing.T, text string, substrings ...string) {
	t.Helper()
	for _, expected := range substrings {
		if !strings.Contains(text, expected) {
			t.Errorf("expected %q in\n%.3000s", expected, text)
		}
	}
}

func TestEveryFormatHasTheServiceData(t *testing.T) {
	timeRange := recordService(t, 4, 50, "=db<b>")
	expectSubstrings(t, convert(t, WriteHTML, timeRange), "Executors", "4/4", "=db&lt;b&gt;", "127.0.0.1:80", "jvm 1.0", "it is hidden", "run on the host")
	trace := convert(t, WritePerfetto, timeRange)
	checkTrace(t, trace)
	expectSubstrings(t, trace, "blocked: socket =db", "accept queue 127.0.0.1:80", "unavailable: cgroup", `"pool":"main"`)
	var tables strings.Builder
	for _, table := range Tables {
		tables.WriteString(convert(t, newCSVConverter(table), timeRange))
	}
	expectSubstrings(t, tables.String(), "2,main,4,4,0,4,0,0,50,0\n", "2,main,socket,'=db<b>,,4\n", "2,127.0.0.1:80,7,100,0\n")
}

func TestBlindSpotIsNeverShownAsHealthy(t *testing.T) {
	healthy := recordService(t, 8, 0, "db")
	if page := convert(t, WriteHTML, healthy); strings.Contains(page, "callout green") {
		t.Error("the page has a green callout, although a signal is unavailable")
	}
	a, errA := ReadRun(t.Context(), "a", recordService(t, 4, 50, "db"))
	b, errB := ReadRun(t.Context(), "b", healthy)
	if errA != nil || errB != nil {
		t.Fatal(errA, errB)
	}
	text := strings.Join(strings.Fields(Compare(a, b).FormatText()), " ")
	expectSubstrings(t, text, "main: maximumPoolSize 4 8", "mean accept queue 7 7", "-2s ?", "B not seen: cgroup: it is hidden")
}
