package theme

import (
	"image/color"
	"math"
	"testing"

	"github.com/tpviz/tpviz/tui/canvas"
)

// computeContrast returns the WCAG 2 contrast ratio. The minimum is 4.5 for text and 3 for graphics.
func computeContrast(a, b color.Color) float64 {
	luminance := func(c color.Color) float64 {
		linear := func(v uint32) float64 { return math.Pow((float64(v)/0xffff+0.055)/1.055, 2.4) }
		r, g, b, _ := c.RGBA()
		return 0.2126*linear(r) + 0.7152*linear(g) + 0.0722*linear(b) + 0.05
	}
	return max(luminance(a), luminance(b)) / min(luminance(a), luminance(b))
}

func TestColorsMeetMinimumContrast(t *testing.T) {
	for _, appearance := range []Appearance{{}, {Light: true}} {
		check := func(s colorSpec, minContrast float64) {
			if got := computeContrast(appearance.getColor(s), appearance.getColor(colorSpecs[BadgeText])); got < minContrast {
				t.Errorf("%v, light %v: contrast %.1f, expected %v", s, appearance.Light, got, minContrast)
			}
		}
		for _, index := range []canvas.Style{Bright, Muted, Accent, Good, Warn, Bad, Cool, Violet} {
			check(colorSpecs[index], 4.5)
		}
		check(colorSpecs[Quiet], 3)
		for _, stops := range gradientStops {
			for _, stop := range stops {
				check(stop, 3)
			}
		}
	}
}
