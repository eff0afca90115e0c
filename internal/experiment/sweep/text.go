package sweep

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/tpviz/tpviz/internal/analysis/report"
)

const barWidth = 22

// WriteText writes a table, a plot and the recommendation.
func (s *Sweep) WriteText(w io.Writer, ascii bool) error {
	runs, recommendation := s.FinishedRuns(), s.Recommend()
	if len(runs) == 0 {
		return nil
	}
	heading := runs[0].Report.Origin()
	if s.Goal.Load != "" {
		heading += ", metrics of load " + s.Goal.Load
	}
	text := report.FormatParagraph("", heading) + "\n" + s.formatTable(recommendation.Run) + "\n" + s.formatPlot(recommendation.Run, ascii) + "\n" + report.FormatParagraph("", recommendation.Text)
	if slices.ContainsFunc(runs, s.Goal.isP99LowerBound) {
		text += report.FormatParagraph("", report.LowerBoundNote+".")
	}
	if ascii {
		text = strings.ReplaceAll(text, "µ", "u")
	}
	_, err := io.WriteString(w, text)
	return err
}

func (s *Sweep) formatTable(chosen int) string {
	g := s.Goal
	header, hasClients := append(s.listAxisNames(), "tasks/s"), s.Runs[0].Report.Requests.HasClients
	if hasClients {
		header = append(header, "goodput")
	}
	header = append(header, "p50", "p99", "lost", "threads", "CPUs")
	if g.IsSet() {
		header = append(header, "goal")
	}
	rows := [][]string{header}
	notes := []string{"finding"}
	for _, r := range s.FinishedRuns() {
		row := append(r.listValueTexts(), report.Number.Format(g.readMetric("throughput", r)))
		if hasClients {
			row = append(row, report.Number.Format(g.readMetric("goodput", r)))
		}
		row = append(row, g.formatMetric("latency-p50", r),
			g.formatMetric("latency-p99", r), report.Number.Format(g.countLost(r)),
			report.Number.Format(float64(r.Report.Threads.Peak)), report.CPUs.Format(float64(r.Report.CPUsUsed)))
		if g.IsSet() {
			row = append(row, map[bool]string{true: "met", false: "no"}[g.IsMetBy(r)])
		}
		rows, notes = append(rows, row), append(notes, append(r.listFindingIDs(), "")[0])
	}
	return annotateTable(report.FormatTable(rows), chosen, func(line int) string { return "  " + notes[line] })
}

// annotateTable marks the line of run chosen, and appends getSuffix(line) to each line.
func annotateTable(table string, chosen int, getSuffix func(line int) string) string {
	var out strings.Builder
	for i, line := range strings.Split(strings.TrimSuffix(table, "\n"), "\n") {
		if i > 0 && i-1 == chosen {
			line = ">" + line[1:]
		}
		out.WriteString(strings.TrimRight(line+getSuffix(i), " ") + "\n")
	}
	return out.String()
}

// formatPlot draws throughput from zero, and p99 on a log scale, since it spans orders of magnitude.
func (s *Sweep) formatPlot(chosen int, ascii bool) string {
	g, runs := s.Goal, s.FinishedRuns()
	maxThroughput, low, high := g.Throughput, math.Inf(1), 0.0
	extendRange := func(p99 float64) {
		if p99 > 0 {
			low, high = min(low, p99), max(high, p99)
		}
	}
	extendRange(g.maxP99Milliseconds())
	for _, r := range runs {
		extendRange(g.readP99(r))
		if t := g.readThroughput(r); t > maxThroughput {
			maxThroughput = t
		}
	}
	low = math.Pow(10, math.Ceil(math.Log10(low))-1)
	scaleLog := func(p99 float64) float64 { return math.Log(p99/low) / math.Log(high/low) }
	pad := func(text string) string { return fmt.Sprintf("%-*s", barWidth, text) }
	rateTitle := "throughput"
	if runs[0].Report.Requests.HasClients {
		rateTitle = "goodput"
	}
	rows := [][]string{{"", pad(rateTitle), "", pad("p99, log scale"), ""}}
	for _, r := range runs {
		rows = append(rows, []string{
			strings.Join(r.listValueTexts(), ", "),
			formatBar(g.readThroughput(r)/maxThroughput, g.Throughput/maxThroughput, ascii), report.PerSecond.Format(g.readThroughput(r)),
			formatBar(scaleLog(g.readP99(r)), scaleLog(g.maxP99Milliseconds()), ascii), g.formatMetric("latency-p99", r),
		})
	}
	plot := annotateTable(report.FormatTable(rows), chosen, func(int) string { return "" })
	if g.IsSet() {
		plot += "  | marks the goal\n"
	}
	return plot
}

// formatBar draws a bar of the given fraction of barWidth, with a mark at goal if that is positive.
func formatBar(fraction, goal float64, ascii bool) string {
	cells := []rune(strings.Repeat(" ", barWidth))
	eighths := []rune(" ▏▎▍▌▋▊▉█")
	if ascii {
		eighths = []rune("    #####")
	}
	for i := range cells {
		if fill := fraction*barWidth - float64(i); fill > 0 {
			cells[i] = eighths[int(min(fill, 1)*8+0.5)]
		}
	}
	if goal > 0 {
		cells[min(int(goal*barWidth), barWidth-1)] = '|'
	}
	return string(cells)
}

// FormatProgress returns a progress line. fraction is the elapsed part of the run's arrivals, above 1 during
// the drain.
func (s *Sweep) FormatProgress(run int, fraction float64) string {
	done := (float64(run) + min(fraction, 1)) / float64(len(s.Runs))
	text := fmt.Sprintf("[%s] %3.0f%%  run %d of %d: %s", formatBar(done, 0, true), 100*done, run+1, len(s.Runs), s.Runs[run].Label)
	if fraction > 1 {
		text += ", draining"
	}
	return text
}
