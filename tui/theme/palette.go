package theme

import (
	"fmt"
	"image/color"
	"strconv"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"

	"github.com/tpviz/tpviz/tui/canvas"
)

// Appearance describes a terminal's colour and character capabilities.
type Appearance struct {
	Profile colorprofile.Profile
	Light   bool // the background is light
	ASCII   bool
}

// colorSpec is one colour on a dark and on a light background, and its SGR code among the 16 colours.
type colorSpec struct {
	dark, light string
	ansiCode    int
}

var colorSpecs = [namedColorCount]colorSpec{
	Bright:    {"#f2f4fb", "#11141c", 0},
	Muted:     {"#8f98b3", "#5a6279", 0},
	Quiet:     {"#68718f", "#7f879e", 90},
	Faint:     {"#4a526d", "#a0a8bc", 90},
	Accent:    {"#7aa9ff", "#1d5fd1", 36},
	Good:      {"#6fdc96", "#13823f", 32},
	Warn:      {"#f5c563", "#a56200", 33},
	Bad:       {"#ff6b81", "#cf2143", 31},
	Cool:      {"#5fd7ee", "#067a96", 36},
	Violet:    {"#c39bff", "#7a3fd1", 35},
	GoodArea:  {"#6fdc96", "#2fa866", 32},
	WarnArea:  {"#f5c563", "#eba817", 33},
	BadArea:   {"#ff6b81", "#e5405f", 31},
	Surface:   {"#293048", "#dde3f3", 0},
	BadgeText: {"#10121a", "#ffffff", 30},
}

var gradientStops = map[Gradient][]colorSpec{
	LoadGradient:       {{"#3fb98a", "#16895c", 32}, {"#8fdc74", "#4f9420", 32}, {"#f5d063", "#b98300", 33}, {"#ff7a6b", "#d63a2f", 31}},
	ThroughputGradient: {{"#4470dc", "#5a8de6", 34}, {"#47a8e8", "#2c7fd0", 36}, {"#7cf0e6", "#05738a", 36}},
	WaitGradient:       {{"#c9963f", "#c28410", 33}, {"#f79a55", "#d9701a", 33}, {"#ff5f7e", "#c91d45", 31}},
	CPUGradient:        {{"#3a9e6c", "#3ba56b", 32}, {"#7fe8a4", "#137a3c", 32}},
	StealGradient:      {{"#726de0", "#7d74dc", 34}, {"#ab7bf5", "#8348d8", 35}, {"#ff9bdd", "#b31683", 35}},
}

// NewPalette returns the SGR parameters of every colour index.
func (a Appearance) NewPalette() *canvas.Palette {
	p := &canvas.Palette{ASCII: a.ASCII}
	if a.Profile <= colorprofile.NoTTY {
		p.NoEscapes = true
		return p
	}
	if a.Profile < colorprofile.ANSI {
		p.Foreground[Faint], p.Background[Accent] = "2", "7"
		p.Foreground[Quiet], p.Foreground[BadgeText] = "2", "7"
		return p
	}
	for index := Bright; index < namedColorCount; index++ {
		a.setPaletteEntry(p, index, a.getColor(colorSpecs[index]), colorSpecs[index].ansiCode)
	}
	for gradient, stops := range gradientStops {
		colors := make([]color.Color, len(stops))
		for i, stop := range stops {
			colors[i] = a.getColor(stop)
		}
		for i, blend := range lipgloss.Blend1D(gradientStepCount, colors...) {
			a.setPaletteEntry(p, canvas.Style(gradient)+canvas.Style(i), blend, stops[i*len(stops)/gradientStepCount].ansiCode)
		}
	}
	return p
}

func (a Appearance) getColor(s colorSpec) color.Color {
	if a.Light {
		return lipgloss.Color(s.light)
	}
	return lipgloss.Color(s.dark)
}

func (a Appearance) setPaletteEntry(p *canvas.Palette, index canvas.Style, c color.Color, ansiCode int) {
	var code string
	switch a.Profile {
	case colorprofile.ANSI:
		if !a.Light && ansiCode > 30 && ansiCode < 38 {
			ansiCode += 60 // bright variant
		}
		if a.Light && index == BadgeText {
			ansiCode = 97
		}
		if index == Surface { // all 16 ANSI colours are too strong for a text background
			p.Foreground[index] = "90"
		}
		if ansiCode != 0 {
			p.Foreground[index], p.Background[index] = strconv.Itoa(ansiCode), strconv.Itoa(ansiCode+10)
		}
		return
	case colorprofile.ANSI256:
		code = fmt.Sprintf("5;%d", ansi.Convert256(c))
	default:
		r, g, b, _ := c.RGBA()
		code = fmt.Sprintf("2;%d;%d;%d", r>>8, g>>8, b>>8)
	}
	p.Foreground[index], p.Background[index] = "38;"+code, "48;"+code
}
