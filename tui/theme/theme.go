// Package theme defines the dashboard's colours for each terminal colour profile.
package theme

import "github.com/tpviz/tpviz/tui/canvas"

// The colour indexes. Each is a foreground canvas.Style; canvas.AsBackground converts it.
const (
	Text     canvas.Style = iota // the terminal's default
	Bright                       // values and titles
	Muted                        // labels
	Quiet                        // de-emphasized text, such as a zero
	Faint                        // borders, axes and tracks
	Accent                       // keys and the selection
	Good                         // running; healthy
	Warn                         // held; warning
	Bad                          // blocked; error
	Cool                         // throughput
	Violet                       // steals; simulated
	GoodArea                     // Good, Warn and Bad for filled areas, where the text colours are too dark to distinguish
	WarnArea
	BadArea
	Surface   // background of a selected row
	BadgeText // text on a coloured background
	namedColorCount
)

// Strong is the style of a value or a title.
const Strong = Bright | canvas.Bold

// BadgeStyle returns the style of a label on the background index. Without colour it is reverse video.
func BadgeStyle(index canvas.Style) canvas.Style {
	return BadgeText | canvas.AsBackground(index) | canvas.Bold
}

// Gradient is the first of gradientStepCount consecutive colour indexes.
type Gradient canvas.Style

const gradientStepCount = 16

// The gradients.
const (
	LoadGradient       = Gradient(namedColorCount) + iota*gradientStepCount // green to red: load
	ThroughputGradient                                                      // blue to cyan: throughput
	WaitGradient                                                            // amber to red: waiting
	StealGradient                                                           // indigo to pink: steals
	CPUGradient                                                             // dark to light green: a worker on a CPU
)

// At returns the colour at fraction, clamped to [0, 1]. NaN gives the first colour.
func (r Gradient) At(fraction float64) canvas.Style {
	if !(fraction > 0) {
		return canvas.Style(r)
	}
	return canvas.Style(r) + canvas.Style(min(fraction*gradientStepCount, gradientStepCount-1))
}
