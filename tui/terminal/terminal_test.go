//go:build unix

package terminal

import (
	"io"
	"testing"

	tea "charm.land/bubbletea/v2"
	"github.com/creack/pty"

	"github.com/tpviz/tpviz/tui/canvas"
)

type measuringPage struct{ width, height int }

func (*measuringPage) Init() tea.Cmd          { return nil }
func (*measuringPage) Update(tea.Msg) tea.Cmd { return nil }
func (p *measuringPage) Draw(a canvas.Area)   { p.width, p.height = a.W, a.H }

func TestPageSizeIsTerminalSizeWithinLimits(t *testing.T) {
	t.Setenv("COLUMNS", "")
	t.Setenv("LINES", "")
	for size, expected := range map[pty.Winsize]measuringPage{
		{Cols: 200, Rows: 50}:      {200, 50},
		{}:                         {80, 24},
		{Cols: 65535, Rows: 65535}: {maxWidth, maxHeight},
	} {
		master, tty, err := pty.Open()
		if err != nil {
			t.Fatal(err)
		}
		go func() { _, _ = io.Copy(io.Discard, master) }()
		if err := pty.Setsize(master, &size); err != nil {
			t.Fatal(err)
		}
		var page measuringPage
		h := &host{page: &page, palette: &canvas.Palette{NoEscapes: true}, console: &console{input: tty, output: tty}, screen: &screen{output: tty}}
		h.View()
		if page != expected {
			t.Errorf("on a terminal of %dx%d the page got %v, expected %v", size.Cols, size.Rows, page, expected)
		}
		tty.Close()
		master.Close()
	}
}
