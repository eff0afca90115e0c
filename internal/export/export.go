// Package export converts recordings to CSV, HTML and Perfetto traces, and compares them.
package export

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/tpviz/tpviz/internal/analysis/diagnose"
	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/analysis/report"
	"github.com/tpviz/tpviz/internal/recording"
	"github.com/tpviz/tpviz/internal/sample"
)

// TimeRange is the part of a recording to convert.
type TimeRange struct {
	Log      *recording.SampleLog
	From, To time.Duration // To is 0 for the end
	Warning  string        // a caveat to display, such as that the recording is truncated
}

// step is one sample of a time range, with its derived metrics, events and findings.
type step struct {
	metrics.Window                // from the sample before; the first step is empty
	point          *metrics.Point // nil unless one ends here
	events         []metrics.Event
	findings       []diagnose.Finding
}

// findingInterval is an interval in which a finding was active.
type findingInterval struct {
	diagnose.Finding // as last seen
	from, to         time.Duration
}

// rangeSummary summarizes a whole time range.
type rangeSummary struct {
	report      *report.Report
	hasStart    bool // the range begins after the start of the source
	intervals   []findingInterval
	first, last *sample.Sample
}

// walk calls visit for each sample in the range. Findings depend on earlier samples, so it starts with a warm-up.
func (c TimeRange) walk(ctx context.Context, visit func(step)) (rangeSummary, error) {
	const warmupDuration = time.Minute
	var out rangeSummary
	start, err := c.Log.Start, error(nil)
	if c.From-warmupDuration > c.Log.Oldest {
		start, err = c.Log.Find(c.From - warmupDuration)
		if err != nil {
			return out, err
		}
	}
	m, builder := metrics.New(c.Log.Info), report.NewBuilder(c.Log.Info)
	var rangeBuilder *report.Builder // nil unless the range has a From
	open := map[string]int{}
	for cursor := c.Log.NewCursor(start); cursor.Number() < c.Log.End; {
		s, err := cursor.Next()
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return out, err
		}
		if c.To > 0 && s.At > c.To && out.last != nil {
			break
		}
		m.Add(s)
		if c.Log.Partial && cursor.Number() == start+1 {
			builder = report.NewBuilderFrom(c.Log.Info, s)
		} else {
			builder.Add(s)
		}
		if s.At < c.From {
			continue
		}
		if rangeBuilder != nil {
			rangeBuilder.Add(s)
		} else if c.From > 0 {
			rangeBuilder = report.NewBuilderFrom(c.Log.Info, s)
		}
		current := step{From: cmp.Or(out.last, s), To: s, events: metrics.ListEvents(s), findings: builder.Findings().Active()}
		if m.History.Len() > 0 && m.History.Ago(0).At == s.At && s.At > current.From.At {
			current.point = m.History.Ago(0)
		}
		out.first, out.last = cmp.Or(out.first, s), s
		out.extendIntervals(open, current)
		visit(current)
	}
	if out.last == nil {
		out.first, out.last = m.Latest(), m.Latest()
	}
	out.hasStart = c.From > 0 || c.Log.Partial
	out.report = builder.Report()
	if rangeBuilder != nil { // only builder's diagnoser has received the warm-up samples
		warmedUp := out.report
		out.report = rangeBuilder.Report()
		out.report.Findings, out.report.Inconclusive = warmedUp.Findings, warmedUp.Inconclusive
	}
	out.report.Findings = slices.DeleteFunc(out.report.Findings, func(f report.Finding) bool { return float64(f.Last) < c.From.Seconds() })
	return out, nil
}

// extendIntervals extends the intervals of the active findings. open maps a finding's ID to its interval's index.
func (o *rangeSummary) extendIntervals(open map[string]int, current step) {
	for id, i := range open {
		o.intervals[i].to = current.To.At
		if !slices.ContainsFunc(current.findings, func(f diagnose.Finding) bool { return f.ID == id }) {
			delete(open, id)
		}
	}
	for _, f := range current.findings {
		if i, ok := open[f.ID]; ok {
			o.intervals[i].Finding = f
		} else {
			open[f.ID] = len(o.intervals)
			o.intervals = append(o.intervals, findingInterval{f, current.To.At, current.To.At})
		}
	}
}

func isKnown(value float64) bool { return report.NullableFloat(value).Known() }

// formatSeconds is like formatTime, for a time in a report.
func formatSeconds(seconds report.NullableFloat) string {
	return formatTime(time.Duration(math.Round(float64(seconds) * 1e9)))
}
