// Package terminal shows a page on the whole terminal, and gives the terminal back whatever happens.
package terminal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/term"

	"github.com/tpviz/tpviz/internal/sys/cgroup"
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
)

// Page is a Bubble Tea model that draws on a canvas. One page embeds another by passing it every
// message that it does not want, and a part of its area.
type Page interface {
	Init() tea.Cmd
	Update(tea.Msg) tea.Cmd
	Draw(canvas.Area)
}

// SuspendingMsg comes just before Ctrl-Z or SIGTSTP stops the process. A tea.ResumeMsg follows.
type SuspendingMsg struct{}

// Options are the user's wishes for how pages look.
type Options struct {
	ASCII bool
	Theme string // "dark" or "light"; otherwise the terminal is asked
}

// DetectAppearance returns what can be shown on a file, as far as that is known without asking the terminal.
func (o Options) DetectAppearance(out *os.File) theme.Appearance {
	appearance := theme.Appearance{Profile: colorprofile.Detect(out, os.Environ()), Light: o.Theme == "light", ASCII: o.ASCII}
	if os.Getenv("NO_COLOR") != "" { // any value counts, not only those that read as true
		appearance.Profile = min(appearance.Profile, colorprofile.ASCII)
	}
	return appearance
}

// ErrNoTerminal means that there is nowhere to draw.
var ErrNoTerminal = errors.New("the dashboard needs a terminal; `tpviz run SCENARIO` prints a report without one, as does --report with attach and replay")

// Check returns ErrNoTerminal if Show would. It lets a command fail before it starts any work.
func Check() error {
	if !term.IsTerminal(os.Stdout.Fd()) || os.Getenv("TERM") == "dumb" {
		return ErrNoTerminal
	}
	return nil
}

// Show runs a page until it quits, Ctrl-C is pressed, ctx ends, a signal asks the process
// to end or the terminal hangs up.
func Show(ctx context.Context, page Page, options Options) error {
	if err := Check(); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if os.Getenv("GOGC") == "" {
		defer debug.SetGCPercent(debug.SetGCPercent(gcPercent))
	}
	c, err := openConsole()
	if err != nil {
		return fmt.Errorf("terminal: %w", err)
	}
	defer c.close()
	if !c.waitForForeground(ctx) {
		return nil
	}
	c.saveModes()
	stopWatchdog, err := startWatchdog(c) // not deferred: a panic is the watchdog's to report
	if errors.Is(err, syscall.EAGAIN) {
		return cgroup.ErrThreadLimit
	}
	err = runPage(ctx, c, page, options) // worth showing even without a watchdog
	if stopWatchdog != nil {
		stopWatchdog()
	}
	if err != nil && ctx.Err() == nil && c.isConnected() {
		return fmt.Errorf("terminal: %w", err)
	}
	return nil
}

// runPage uses Bubble Tea for input and the event loop only. Its renderer would allocate every
// cell that the terminal claims to have, and its suspend waits for a SIGCONT that may never come.
func runPage(ctx context.Context, c *console, page Page, options Options) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	appearance := options.DetectAppearance(c.output)
	h := &host{ctx: ctx, page: page, console: c, signals: subscribeToSignals(), screen: &screen{output: c.output}, appearance: appearance, palette: appearance.NewPalette()}
	defer h.signals.close()
	h.queryBackground = options.Theme != "dark" && !appearance.Light && appearance.Profile >= colorprofile.ANSI
	program := tea.NewProgram(h, tea.WithInput(foregroundReader{c.input, c}), tea.WithoutRenderer(),
		tea.WithColorProfile(appearance.Profile), tea.WithoutSignalHandler(), tea.WithoutCatchPanics())
	context.AfterFunc(ctx, func() { program.Send(tea.Quit()) })
	go h.signals.forward(ctx, program)
	go cancelOnHangup(ctx, c, cancel)

	h.acquireTerminal()
	_, err := program.Run()
	h.releaseTerminal()
	return err
}

const hangupPollInterval = 500 * time.Millisecond

func cancelOnHangup(ctx context.Context, c *console, cancel context.CancelFunc) {
	defer cancel()
	for ctx.Err() == nil && c.isConnected() {
		time.Sleep(hangupPollInterval)
	}
}

// A page stays open for hours, and each rewind makes a burst of garbage. Go's default of 100 would
// double the heap on top of that burst.
const gcPercent = 50
