package export

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// chart is a plot ready for the page. Its SVG stretches from 0,0 to plotSize,plotSize, while its
// labels are HTML placed by percentages, so that text keeps its size at any width.
type chart struct {
	Title, Note string
	Curves      []curve
	Levels      []tickMark
}

const plotSize = 1000

type curve struct {
	Label, Class string
	Line, Area   string // SVG paths
	Values       string // for the tooltip
}

type tickMark struct {
	Percent float64
	Label   string
}

// chartSeries is one series of a chart, with a value for each bucket.
type chartSeries struct {
	label, class string
	values       []float64
	style        style
}

type style uint8

const (
	line    style = iota
	filled        // down to zero
	stacked       // on the stacked series before it
)

// axis maps the source's time to the width of a plot.
type axis struct {
	from, to   time.Duration
	bucketEnds []time.Duration // of the buckets
}

func (a axis) toPercent(at time.Duration) float64 {
	share := float64(at-a.from) / float64(max(a.to-a.from, 1))
	return math.Round(min(max(share, 0), 1)*1e4) / 100
}

func (a axis) listTicks() []tickMark {
	span := a.to - a.from
	step := max(time.Duration(roundStep(float64(span)/8)), 1)
	for _, clock := range []time.Duration{15 * time.Second, 30 * time.Second, time.Minute, 2 * time.Minute, 5 * time.Minute,
		10 * time.Minute, 15 * time.Minute, 30 * time.Minute, time.Hour, 3 * time.Hour, 12 * time.Hour} {
		if span/8 > 10*time.Second && span/8 <= clock {
			step = clock
			break
		}
	}
	var ticks []tickMark
	for at := (a.from + step - 1) / step * step; at <= a.to; at += step {
		ticks = append(ticks, tickMark{a.toPercent(at), formatTime(at)})
	}
	return ticks
}

// formatTime formats a time without trailing zeros: "1.5s", "2m", "1h30m".
func formatTime(at time.Duration) string {
	step := time.Nanosecond // of the third digit
	for at >= 1000*step && step < 10*time.Millisecond {
		step *= 10
	}
	at = at.Round(step)
	text := strings.Replace(at.String(), "m0s", "m", 1)
	return strings.Replace(text, "h0m", "h", 1)
}

// roundStep returns the smallest of 1, 2 or 5 times a power of ten that is at least minStep.
func roundStep(minStep float64) float64 {
	if minStep <= 0 {
		return 1
	}
	power := math.Pow(10, math.Floor(math.Log10(minStep)))
	for _, multiple := range []float64{1, 2, 5} {
		if minStep <= multiple*power {
			return multiple * power
		}
	}
	return 10 * power
}

// newChart lays out the series. It returns false if none has a known value.
func newChart(title, note string, x axis, format func(float64) string, all ...chartSeries) (chart, bool) {
	all = slices.DeleteFunc(all, func(p chartSeries) bool { return !slices.ContainsFunc(p.values, isKnown) })
	bottoms, tops, highest := make([][]float64, len(all)), make([][]float64, len(all)), 0.0
	stackHeights := make([]float64, len(x.bucketEnds))
	for i, p := range all {
		bottoms[i], tops[i] = make([]float64, len(stackHeights)), slices.Clone(p.values)
		for j, v := range p.values {
			if isKnown(v) && p.style == stacked {
				bottoms[i][j], stackHeights[j] = stackHeights[j], stackHeights[j]+v
				tops[i][j] = stackHeights[j]
			}
			if isKnown(v) {
				highest = max(highest, tops[i][j])
			}
		}
	}
	step := roundStep(highest / 4)
	steps := max(math.Ceil(highest/step-1e-9), 1)
	c := chart{Title: title, Note: note}
	for i := range int(steps) + 1 {
		c.Levels = append(c.Levels, tickMark{math.Round(float64(i)/steps*1e4) / 100, format(float64(i) * step)})
	}
	for i, p := range all {
		path := curve{Label: p.label, Class: p.class}
		path.Line, path.Area = x.buildPaths(bottoms[i], tops[i], steps*step)
		switch p.style {
		case line:
			path.Area = ""
		case stacked:
			path.Line, path.Class = "", p.class+" solid"
		case filled:
		}
		values := make([]string, len(p.values))
		for j, v := range p.values {
			values[j] = format(v)
		}
		path.Values = strings.Join(values, "|")
		c.Curves = append(c.Curves, path)
	}
	return c, len(all) > 0
}

// buildPaths draws each bucket as a step, and leaves a gap where its value is unknown.
func (a axis) buildPaths(bottoms, tops []float64, ceiling float64) (outline, area string) {
	x := func(edge int) float64 {
		if edge == 0 {
			return 0
		}
		return a.toPercent(a.bucketEnds[edge-1]) * plotSize / 100
	}
	y := func(v float64) float64 { return plotSize - max(v, 0)/ceiling*plotSize }
	var lines, areas strings.Builder
	for start := 0; start < len(tops); start++ {
		end := start
		for end < len(tops) && isKnown(tops[end]) {
			end++
		}
		if end == start {
			continue
		}
		var top strings.Builder
		fmt.Fprintf(&top, "M%.1f %.0f", x(start), y(tops[start]))
		for i := start; i < end; i++ {
			fmt.Fprintf(&top, "V%.0fH%.1f", y(tops[i]), x(i+1))
		}
		lines.WriteString(top.String())
		areas.WriteString(top.String())
		for i := end - 1; i >= start; i-- {
			fmt.Fprintf(&areas, "V%.0fH%.1f", y(bottoms[i]), x(i))
		}
		areas.WriteString("Z")
		start = end
	}
	return lines.String(), areas.String()
}
