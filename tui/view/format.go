package view

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/units"
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/widget"
)

// newSwatch returns the legend cell of a stacked series.
func newSwatch(layer widget.Series) widget.Span {
	return widget.Styled(string(layer.Glyph), layer.Style|canvas.AsBackground(layer.Style))
}

// FormatInteger rounds n to an integer, and abbreviates it from 10000 up.
func FormatInteger(n float64) string {
	if n >= 0 && n < 10000 {
		return strconv.Itoa(int(n + 0.5))
	}
	return units.FormatNumber(n)
}

// FormatQuota formats cpus with up to two decimals, so that 0.25 is not rounded to 0.3.
func FormatQuota(cpus float64) string {
	if cpus < 10 {
		return strconv.FormatFloat(math.Round(cpus*100)/100, 'f', -1, 64)
	}
	return units.FormatNumber(cpus)
}

// FormatClock formats at as "1:05".
func FormatClock(at time.Duration) string {
	seconds := int(at / time.Second)
	if seconds >= 3600 {
		return fmt.Sprintf("%d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
	}
	return fmt.Sprintf("%d:%02d", seconds/60, seconds%60)
}

// FormatClock formats at with microseconds in slow motion, tenths when frozen, and otherwise whole seconds.
func (r *RenderContext) FormatClock(at time.Duration) string {
	text := FormatClock(at)
	switch {
	case r.SlowMotion:
		return formatPreciseClock(at)
	case r.Frozen:
		return fmt.Sprintf("%s.%d", text, at%time.Second/(100*time.Millisecond))
	}
	return text
}

func formatID(id int) string {
	if id < 0 {
		return units.Unknown
	}
	return strconv.Itoa(id)
}

// drawPlaceholder centres text in an empty panel.
func drawPlaceholder(a canvas.Area, text string) {
	a = a.Center(min(a.W-2, canvas.Width(text), 64), a.H)
	widget.DrawParagraph(a.Center(a.W, widget.DrawParagraph(a.Sub(0, 0, a.W, 0), widget.Label(text))), widget.Label(text))
}

// FormatWithLimit formats count as "3/8", or without limit if that is NaN.
func FormatWithLimit(count, limit float64) string {
	if math.IsNaN(limit) {
		return FormatInteger(count)
	}
	return FormatInteger(count) + "/" + FormatInteger(limit)
}

func formatCount(count sample.Count) string { return FormatInteger(metrics.Value(count)) }

func formatNanos(nanos sample.Nanos) string { return formatSeconds(metrics.Value(nanos) / 1e9) }

// formatPreciseClock formats at as "1:05.000250".
func formatPreciseClock(at time.Duration) string {
	return fmt.Sprintf("%s.%06d", FormatClock(at), at%time.Second/time.Microsecond)
}

func getTrailingDigits(name string) string { return name[len(strings.TrimRight(name, "0123456789")):] }

// disambiguateThreadName appends tid to a name that does not end in a number.
func disambiguateThreadName(name string, tid int) string {
	if getTrailingDigits(name) != "" || tid <= 0 {
		return name
	}
	return name + " " + strconv.Itoa(tid)
}

// drawThreadName truncates name before its trailing number, which distinguishes it from its siblings.
func drawThreadName(cell canvas.Area, name string, style canvas.Style) {
	if canvas.Width(name) > cell.W {
		digits := getTrailingDigits(name)
		cell.CutRight(len(digits)).DrawRight(0, digits, style)
	}
	cell.DrawTruncated(0, 0, name, style)
}
