package sweep

import (
	"slices"
	"strings"
	"testing"

	"github.com/tpviz/tpviz/internal/analysis/diagnose"
	"github.com/tpviz/tpviz/internal/analysis/report"
)

func TestRecommendationNamesLimitedAndInconclusiveRuns(t *testing.T) {
	s := newMeasuredSweep(t, Goal{}, results...)
	s.Runs[0].Report.Findings = []report.Finding{{ID: diagnose.InternalLimitID, Evidence: "the payload limit"}}
	s.Runs[1].Report.Inconclusive = "the run is too short"
	recommendation := s.Recommend().Text
	for _, expected := range []string{"1 of 5 runs", "max-threads 1: the payload limit", "max-threads 2, the run is too short"} {
		if !strings.Contains(recommendation, expected) {
			t.Errorf("no %q in %q", expected, recommendation)
		}
	}
	if actual := s.Runs[1].listFindingIDs(); !slices.Equal(actual, []string{"inconclusive"}) {
		t.Errorf("the finding column has %q", actual)
	}
}
