package terminal

import (
	"cmp"
	"os"
	"strconv"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/term"
)

// console is the terminal device: its modes, its size and whether it is still connected.
type console struct {
	input, output *os.File
	savedModes    modes
}

// modes are those of the terminal before the page. Windows keeps them apart for input and output.
type modes struct{ Input, Output *term.State }

// openConsole reads keys from stdin or, if that is redirected, from the controlling terminal.
func openConsole() (*console, error) {
	c := &console{input: os.Stdin, output: os.Stdout}
	if term.IsTerminal(os.Stdin.Fd()) {
		return c, nil
	}
	input, output, err := tea.OpenTTY()
	if err != nil {
		return nil, err
	}
	if output != input {
		_ = output.Close()
	}
	c.input = input
	return c, nil
}

func (c *console) close() {
	if c.input != os.Stdin {
		_ = c.input.Close()
	}
}

func (c *console) saveModes() {
	c.savedModes.Input, _ = term.GetState(c.input.Fd())
	c.savedModes.Output, _ = term.GetState(c.output.Fd())
}

// setRawMode can fail only on a terminal that has hung up, which isConnected reports.
func (c *console) setRawMode() {
	_, _ = term.MakeRaw(c.input.Fd())
	c.enableEscapeSequences()
}

func (c *console) restoreModes() {
	for file, state := range map[*os.File]*term.State{c.input: c.savedModes.Input, c.output: c.savedModes.Output} {
		if state != nil {
			_ = term.Restore(file.Fd(), state)
		}
	}
}

// isConnected reports false after a hang-up, which sends SIGHUP only to the terminal's own session.
func (c *console) isConnected() bool {
	return term.IsTerminal(c.input.Fd()) && term.IsTerminal(c.output.Fd())
}

// foregroundReader leaves input to the shell while the job is in the background. A read there
// would stop the process with SIGTTIN, even while it is exiting.
type foregroundReader struct {
	*os.File
	console *console
}

func (r foregroundReader) Read(buffer []byte) (int, error) {
	if r.console.isForeground() {
		return r.File.Read(buffer)
	}
	const retryDelay = 50 * time.Millisecond
	time.Sleep(retryDelay)
	return 0, nil
}

// A terminal that claims more cells than this is drawn on only in part.
const maxWidth, maxHeight = 2048, 512

// getSize returns the size to draw at. For a terminal that states none, it is COLUMNS x LINES or 80x24.
func (c *console) getSize() (width, height int) {
	width, height, _ = term.GetSize(c.output.Fd())
	return min(cmp.Or(width, getSizeVariable("COLUMNS"), 80), maxWidth), min(cmp.Or(height, getSizeVariable("LINES"), 24), maxHeight)
}

func getSizeVariable(name string) int {
	cellCount, _ := strconv.Atoi(os.Getenv(name))
	return max(cellCount, 0)
}
