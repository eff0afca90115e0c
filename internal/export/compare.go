package export

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/tpviz/tpviz/internal/analysis/diagnose"
	"github.com/tpviz/tpviz/internal/analysis/report"
	"github.com/tpviz/tpviz/internal/units"
)

// Run is one side of a comparison.
type Run struct {
	File   string         `json:"file"`
	Report *report.Report `json:"report"`

	description string
	settings    []settingValue
}

// ReadRun reads one side of a comparison from a time range of file.
func ReadRun(ctx context.Context, file string, timeRange TimeRange) (Run, error) {
	summary, err := timeRange.walk(ctx, func(step) {})
	if err != nil {
		return Run{}, err
	}
	info := timeRange.Log.Info
	return Run{
		File: file, Report: summary.report, settings: listSettings(summary),
		description: formatTitle(info) + " · " + info.Kind.Traits().Label + "\n   " + formatSubtitle(info, summary),
	}, nil
}

// Comparison is two runs side by side.
type Comparison struct {
	A        Run           `json:"a"`
	B        Run           `json:"b"`
	Settings []SettingPair `json:"settings"` // only those that differ
	Metrics  []MetricPair  `json:"figures"`
}

// SettingPair is a setting in each run; empty where a run does not have it.
type SettingPair struct {
	Name string `json:"name"`
	A    string `json:"a"`
	B    string `json:"b"`
}

// MetricPair is a measurement in each run.
type MetricPair struct {
	Name  string               `json:"name"`
	Unit  string               `json:"unit"`
	A     report.NullableFloat `json:"a"`
	B     report.NullableFloat `json:"b"`
	Ratio report.NullableFloat `json:"ratio"` // B over A

	IsALowerBound bool `json:"a_is_lower_bound,omitempty"`
	IsBLowerBound bool `json:"b_is_lower_bound,omitempty"`

	label, textA, textB string
}

// Compare returns the differing settings and the main metrics of two runs.
func Compare(a, b Run) Comparison {
	c := Comparison{A: a, B: b, Settings: diffSettings(a.settings, b.settings), Metrics: []MetricPair{}}
	for _, name := range listComparedMetrics(a.Report, b.Report) {
		metric, err := report.LookupMetric(name)
		if err != nil {
			continue
		}
		x, y := metric.Read(a.Report), metric.Read(b.Report)
		if x > 0 || y > 0 {
			c.Metrics = append(c.Metrics, MetricPair{
				Name: name, Unit: string(metric.Unit), A: report.NullableFloat(x), B: report.NullableFloat(y), Ratio: report.NullableFloat(y / x),
				IsALowerBound: metric.IsLowerBound(a.Report), IsBLowerBound: metric.IsLowerBound(b.Report),
				label: metric.Label, textA: metric.FormatFrom(a.Report), textB: metric.FormatFrom(b.Report),
			})
		}
	}
	return c
}

// listComparedMetrics returns the names of the main metrics, then of each load's latency.
func listComparedMetrics(a, b *report.Report) []string {
	names := strings.Fields(`throughput wait-p50 wait-p99 run-p50 run-p99 latency-p50 latency-p99 latency-max
		completed failed rejected cancelled threads-peak threads-created queued-mean queued-peak accept-queue blocked idle overshoot gc-pause-share
		cpus-used throttled-share switches-per-task run-queue-per-task frozen-per-task migrations steals lock-wait memory-peak`)
	if a.Requests.HasClients || b.Requests.HasClients {
		names = slices.Insert(names, 1, "goodput", "requests-failed", "timed-out", "retried")
	}
	names = append(names, "resource-wait")
	for _, load := range slices.Concat(a.Loads, b.Loads) {
		if name := "latency-p99:" + load.Name; max(len(a.Loads), len(b.Loads)) > 1 && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func diffSettings(a, b []settingValue) []SettingPair {
	all := []SettingPair{}
	for _, c := range a {
		all = append(all, SettingPair{Name: c.name, A: c.value})
	}
	for _, c := range b {
		if i := slices.IndexFunc(all, func(d SettingPair) bool { return d.Name == c.name && d.B == "" }); i >= 0 {
			all[i].B = c.value
		} else {
			all = append(all, SettingPair{Name: c.name, B: c.value})
		}
	}
	return slices.DeleteFunc(all, func(d SettingPair) bool { return d.A == d.B })
}

// describeChange is like formatRatio, but a lower bound gives a result only if it is the higher value.
func (f MetricPair) describeChange() string {
	change := f.formatRatio()
	switch {
	case change == "", !f.IsALowerBound && !f.IsBLowerBound:
		return change
	case change == "same", f.IsALowerBound && f.A < f.B, f.IsBLowerBound && f.B < f.A, f.IsALowerBound && f.IsBLowerBound:
		return units.Unknown
	case strings.HasPrefix(change, "over"):
		return change
	}
	return "at least " + change
}

// formatRatio formats B relative to A, as a percentage or a factor.
func (f MetricPair) formatRatio() string {
	if !f.Ratio.Known() || f.Ratio == 0 {
		return ""
	}
	switch ratio := float64(f.Ratio); {
	case ratio >= 999.5:
		return "over 1000x higher"
	case 1/ratio >= 999.5:
		return "over 1000x lower"
	case ratio >= 2:
		return units.FormatNumber(ratio) + "x higher"
	case ratio <= 0.5:
		return units.FormatNumber(1/ratio) + "x lower"
	case math.Abs(ratio-1) < 0.005:
		return "same"
	default:
		return fmt.Sprintf("%+.0f%%", (ratio-1)*100)
	}
}

// FormatText formats the comparison as tables.
func (c Comparison) FormatText() string {
	settings, metricRows, findings := [][]string{{"", "A", "B"}}, [][]string{{"", "A", "B", "B against A"}}, [][]string{{"", "A", "B"}}
	for _, d := range c.Settings {
		settings = append(settings, []string{d.Name, cmp.Or(d.A, "-"), cmp.Or(d.B, "-")})
	}
	for _, f := range c.Metrics {
		metricRows = append(metricRows, []string{f.label, f.textA, f.textB, f.describeChange()})
	}
	for _, kind := range diagnose.ListKinds() {
		if a, b := c.A.formatFindingInterval(kind.ID), c.B.formatFindingInterval(kind.ID); a+b != "" {
			findings = append(findings, []string{kind.ID, cmp.Or(a, c.A.describeAbsence()), cmp.Or(b, c.B.describeAbsence())})
		}
	}
	if len(findings) == 1 && (c.A.Report.HasBlindSpots() || c.B.Report.HasBlindSpots()) {
		findings = append(findings, []string{"any", c.A.describeAbsence(), c.B.describeAbsence()})
	}
	var text strings.Builder
	fmt.Fprintf(&text, "A  %s\nB  %s\n", c.A.formatHeading(), c.B.formatHeading())
	section := func(title string, rows [][]string) {
		if len(rows) == 1 {
			rows = [][]string{{"none"}}
		}
		fmt.Fprintf(&text, "\n%s\n%s", title, report.FormatTable(rows))
	}
	section("Settings that differ", settings)
	section("Metrics", metricRows)
	if c.A.Report.HasLowerBounds() || c.B.Report.HasLowerBounds() {
		text.WriteString(report.FormatParagraph("  ", report.LowerBoundNote))
	}
	section("Findings", findings)
	for i, run := range []Run{c.A, c.B} {
		for _, f := range run.Report.Findings {
			evidence := strings.ReplaceAll(ansi.Wordwrap(f.Evidence, 74, ""), "\n", "\n     ")
			fmt.Fprintf(&text, "\n  %c  %s\n     %s\n", 'A'+i, f.Title, evidence)
		}
		for _, note := range run.Report.ListCoverageNotes() {
			text.WriteString(report.FormatParagraph(fmt.Sprintf("  %c  ", 'A'+i), note.Label+": "+note.Text))
		}
		if note := run.Report.DescribeInconclusive(); note != "" {
			text.WriteString("\n" + report.FormatParagraph(fmt.Sprintf("  %c  ", 'A'+i), note))
		}
	}
	return text.String()
}

func (r Run) formatHeading() string { return units.SanitizeText(r.File) + ": " + r.description }

// describeAbsence returns the cell of a finding that did not fire in the run.
func (r Run) describeAbsence() string {
	if r.Report.Inconclusive != "" || len(r.Report.Unavailable) > 0 {
		return units.Unknown
	}
	if r.Report.HasBlindSpots() {
		return "not seen"
	}
	return "no"
}

func (r Run) formatFindingInterval(id string) string {
	for _, f := range r.Report.Findings {
		if f.ID == id {
			return formatSeconds(f.First) + "-" + formatSeconds(f.Last)
		}
	}
	return ""
}
