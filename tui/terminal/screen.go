package terminal

import (
	"io"

	"github.com/charmbracelet/x/ansi"

	"github.com/tpviz/tpviz/tui/canvas"
)

const (
	enterScreen = ansi.SetModeAltScreenSaveCursor + ansi.HideCursor + ansi.ResetModeAutoWrap +
		ansi.SetModeMouseButtonEvent + ansi.SetModeMouseExtSgr + ansi.SetModeBracketedPaste
	leaveScreen = ansi.ResetModeMouseButtonEvent + ansi.ResetModeMouseExtSgr + ansi.ResetModeBracketedPaste +
		ansi.ResetStyle + ansi.ResetModeAltScreenSaveCursor +
		ansi.ShowCursor + ansi.SetModeAutoWrap
)

// screen paints the cells that changed straight onto the terminal. Bubble Tea's renderer would
// parse every changed row back into cells, which costs several times as much as all the rest of the
// dashboard.
type screen struct {
	output  io.Writer
	entered bool // the alternate screen is in use
	valid   bool // the terminal is set up, and displays shown
	palette *canvas.Palette
	shown   canvas.Canvas
	out     []byte
}

// invalidate makes the next paint set the terminal up again and write every cell.
func (s *screen) invalidate() { s.valid = false }

// paint shows a frame, and leaves an old one in its place to be drawn over.
func (s *screen) paint(frame *canvas.Canvas, palette *canvas.Palette) {
	s.out = append(s.out[:0], ansi.SetModeSynchronizedOutput...)
	if !s.valid || palette != s.palette {
		s.shown.Reset(0, 0)
	}
	if !s.valid {
		s.out = append(s.out, enterScreen...)
	}
	s.out = frame.AppendChanges(s.out, &s.shown, palette)
	s.entered, s.valid = true, true
	s.palette, s.shown, *frame = palette, *frame, s.shown
	if len(s.out) > len(ansi.SetModeSynchronizedOutput) {
		s.out = append(s.out, ansi.ResetModeSynchronizedOutput...)
		_, _ = s.output.Write(s.out) // cancelOnHangup detects a terminal that has gone
	}
}

// leave gives the screen back until the next paint.
func (s *screen) leave() {
	if s.entered {
		s.entered, s.valid = false, false
		_, _ = s.output.Write([]byte(leaveScreen))
	}
}
