package sweep

import (
	"encoding/csv"
	"encoding/json"
	"io"
	"strconv"
	"strings"

	"github.com/tpviz/tpviz/internal/analysis/report"
	"github.com/tpviz/tpviz/internal/units"
)

type runJSON struct {
	Settings        map[string]string    `json:"settings"`
	Throughput      report.NullableFloat `json:"throughput"`
	Goodput         report.NullableFloat `json:"goodput"`
	P99             report.NullableFloat `json:"latency_p99_ms"`
	IsP99LowerBound bool                 `json:"latency_p99_is_lower_bound"`
	MeetsGoal       *bool                `json:"meets_goal"`
	Report          *report.Report       `json:"report"`
}

type goalJSON struct {
	P99        float64 `json:"p99_ms,omitempty"`
	Throughput float64 `json:"throughput,omitempty"`
}

// WriteJSON writes the finished runs, each with its full report, and the recommendation.
func (s *Sweep) WriteJSON(w io.Writer) error {
	recommendation := s.Recommend()
	out := struct {
		Vary        []string          `json:"vary"`
		Load        string            `json:"load,omitempty"`
		Goal        *goalJSON         `json:"goal"`
		Recommended map[string]string `json:"recommended"`
		Verdict     string            `json:"verdict"`
		Runs        []runJSON         `json:"runs"`
	}{Vary: s.listAxisNames(), Load: s.Goal.Load, Verdict: recommendation.Text, Runs: []runJSON{}}
	if s.Goal.IsSet() {
		out.Goal = &goalJSON{s.Goal.maxP99Milliseconds(), s.Goal.Throughput}
	}
	for i, r := range s.FinishedRuns() {
		run := runJSON{Settings: map[string]string{}, Throughput: report.NullableFloat(s.Goal.readMetric("throughput", r)), P99: report.NullableFloat(s.Goal.readP99(r)), Report: r.Report}
		run.Goodput, run.IsP99LowerBound = report.NullableFloat(s.Goal.readMetric("goodput", r)), s.Goal.isP99LowerBound(r)
		for j, axis := range s.Axes {
			run.Settings[axis.Name] = r.Values[j].Text
		}
		if s.Goal.IsSet() {
			run.MeetsGoal = new(s.Goal.IsMetBy(r))
		}
		if i == recommendation.Run {
			out.Recommended = run.Settings
		}
		out.Runs = append(out.Runs, run)
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(out)
}

// WriteCSV writes a row for each finished run, with every metric. An unknown one is empty.
func (s *Sweep) WriteCSV(w io.Writer) error {
	var header []string
	for _, axis := range s.Axes {
		header = append(header, units.EscapeCell(axis.Name)) // the only cells with the user's text
	}
	header = append(header, "source")
	for _, m := range report.Metrics {
		if m.Unit == report.Milliseconds {
			m.Name += "-ms"
		}
		header = append(header, m.Name)
	}
	rows := [][]string{append(header, "findings", "meets-goal", "recommended", "lower-bounds")}
	chosen := s.Recommend().Run
	for i, r := range s.FinishedRuns() {
		row := append(r.listValueTexts(), string(r.Report.Source))
		var lowerBounds []string
		for _, m := range report.Metrics {
			row = append(row, report.NullableFloat(m.NarrowToLoad(s.Goal.Load).Read(r.Report)).FormatDecimal())
			if m.NarrowToLoad(s.Goal.Load).IsLowerBound(r.Report) {
				lowerBounds = append(lowerBounds, m.Name)
			}
		}
		met := ""
		if s.Goal.IsSet() {
			met = strconv.FormatBool(s.Goal.IsMetBy(r))
		}
		rows = append(rows, append(row, strings.Join(r.listFindingIDs(), " "), met, strconv.FormatBool(i == chosen), strings.Join(lowerBounds, " ")))
	}
	return csv.NewWriter(w).WriteAll(rows)
}

func (s *Sweep) listAxisNames() (names []string) {
	for _, axis := range s.Axes {
		names = append(names, axis.Name)
	}
	return names
}

func (r Run) listValueTexts() (texts []string) {
	for _, v := range r.Values {
		texts = append(texts, v.Text)
	}
	return texts
}

func (r Run) listFindingIDs() (ids []string) {
	for _, f := range r.Report.Findings {
		ids = append(ids, f.ID)
	}
	if len(ids) == 0 && r.Report.Inconclusive != "" {
		return []string{"inconclusive"}
	}
	return ids
}
