package export

import (
	"bufio"
	"io"
	"math"
	"strings"
	"testing"

	"github.com/tpviz/tpviz/internal/sample"
)

func TestShortRangeIsInconclusiveInPageAndComparison(t *testing.T) {
	timeRange := readTimeRange(t, createRecording(t, "api", 1))
	timeRange.To = 3 * sampleInterval
	side, err := ReadRun(t.Context(), "a.tpviz", timeRange)
	if err != nil {
		t.Fatal(err)
	}
	_, compared, _ := strings.Cut(Compare(side, side).FormatText(), "Findings")
	for _, text := range []string{convert(t, WriteHTML, timeRange), compared} {
		if !strings.Contains(text, "too short to judge") || strings.Contains(text, "None:") || strings.Contains(text, "  none") {
			t.Error(text)
		}
	}
}

func TestUnknownCounterDoesNotKeepItsLastValue(t *testing.T) {
	output := traceWriter{out: bufio.NewWriter(io.Discard), counters: map[counter]float64{}}
	output.writeCounter(1, "p99", 0, 5)
	output.writeCounter(1, "p99", sampleInterval, math.NaN())
	if actual := output.counters[counter{1, "p99"}]; actual != sample.Unknown {
		t.Errorf("the counter is at %v", actual)
	}
}
