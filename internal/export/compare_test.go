package export

import (
	"testing"

	"github.com/tpviz/tpviz/internal/analysis/report"
)

func TestLowerBoundComparesOnlyAsHigherValue(t *testing.T) {
	for exactP99, expected := range map[report.NullableFloat]string{25: "at least 4x higher", 400: "?"} {
		a, b := new(report.Report), new(report.Report)
		a.Latency.P99, b.Latency = exactP99, report.DurationSummary{P99: 100, LowerBounds: []string{"p99"}}
		pair := Compare(Run{Report: a}, Run{Report: b}).Metrics[0]
		if actual := pair.describeChange(); actual != expected || pair.textB != ">100ms" {
			t.Errorf("%s against %s is %q, expected %q", pair.textB, pair.textA, actual, expected)
		}
	}
}
