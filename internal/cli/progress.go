package cli

import (
	"fmt"
	"io"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/term"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/units"
)

// getTerminalWidth returns the number of columns of w, or 0 if w is not a terminal.
func getTerminalWidth(w io.Writer) int {
	file, isFile := w.(term.File)
	if !isFile {
		return 0
	}
	width, _, _ := term.GetSize(file.Fd())
	return max(width, 0)
}

// progressLine is a status line that is redrawn in place. It draws nothing unless writer is a terminal.
type progressLine struct {
	writer       io.Writer
	lastDrawTime time.Time
}

const progressInterval = 200 * time.Millisecond

func (p *progressLine) isDue() bool { return time.Since(p.lastDrawTime) >= progressInterval }

func (p *progressLine) showRun(name string, current *sample.Sample) {
	if !p.isDue() {
		return
	}
	var done, pending sample.Count
	for _, load := range current.Loads {
		t := load.Tasks
		done += t.Completed
		pending += t.Submitted - t.Completed - t.Failed - t.Rejected - t.Cancelled
	}
	if drain := describeDrain(current); drain != "" {
		p.draw(fmt.Sprintf("%s  %.1fs  %s  (Ctrl-C reports now)", units.SanitizeText(name), current.At.Seconds(), drain))
		return
	}
	p.draw(fmt.Sprintf("%s  %.1fs  %s done  %s pending  %d threads  (Ctrl-C ends it early)",
		units.SanitizeText(name), current.At.Seconds(), units.FormatNumber(float64(done)), units.FormatNumber(float64(pending)), len(current.Workers)))
}

func (p *progressLine) clear() { p.draw("") }

func (p *progressLine) draw(text string) {
	p.lastDrawTime = time.Now()
	if width := getTerminalWidth(p.writer); width > 0 {
		fmt.Fprint(p.writer, "\r", ansi.Truncate(text, width-1, ""), ansi.EraseLineRight)
	}
}
