//go:build unix

package e2e

import (
	"context"
	"image/color"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"syscall"
	"testing"
	"time"
	"unicode"

	tea "charm.land/bubbletea/v2"
	"charm.land/cvt"
	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/term"

	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/terminal"
)

// runInShell types a command into a shell with job control, and returns a check that the terminal is
// again as it was before.
func runInShell(t *testing.T, command string) (p screenProcess, isRestored func() bool) {
	shell := exec.Command("sh", "-i")
	shell.Env = []string{"PS1=ready$ ", "ENV="}
	p = startOnTerminal(t, shell, 80, 24, color.Black)
	t.Cleanup(func() { p.PressKeys("ctrl+c", "enter", "exit", "enter") })
	p.waitForScreen(`ready\$`)
	before, err := term.GetState(p.TTY.Fd())
	if err != nil {
		t.Fatal(err)
	}
	p.PressKeys(command, "enter")
	return p, func() (ok bool) {
		now, _ := term.GetState(p.TTY.Fd())
		p.Inspect(func(e *cvt.Emulator) { ok = !e.IsAltScreen() && !e.CursorHidden() && reflect.DeepEqual(now, before) })
		return ok
	}
}

func TestTheTerminalIsRestored(t *testing.T) {
	t.Parallel()
	for name, signal := range map[string]syscall.Signal{"q": 0, "TERM": syscall.SIGTERM, "HUP": syscall.SIGHUP, "KILL": syscall.SIGKILL} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, isRestored := runInShell(t, buildBinary()+" "+writeScenario(t, singleWorkerLoad))
			pid := parseFloat(t, p.waitForScreen(`pid (\d+)`)[1])
			p.PressKeys("B")
			p.waitForScreen(`■ blocked [1-9]`)
			if isRestored() {
				t.Fatal("the terminal's modes were never changed")
			}
			if signal == 0 {
				p.PressKeys("q")
			} else if err := syscall.Kill(int(pid), signal); err != nil {
				t.Fatal(err)
			}
			p.waitUntil("the terminal to be restored", isRestored)
		})
	}
}

func TestCtrlZSuspendsAndFgResumes(t *testing.T) {
	t.Parallel()
	p, isRestored := runInShell(t, buildBinary()+" "+writeScenario(t, singleWorkerLoad))
	p.waitForScreen(`threads \d`)
	p.PressKeys("ctrl+z")
	p.waitForScreen(`Stopped`)
	p.waitUntil("the terminal to be restored", isRestored)
	p.PressKeys("fg", "enter")
	p.waitForScreen(`(?s)LIVE.*q quit`)
	p.PressKeys("?")
	p.waitForScreen(`this help`)
	p.PressKeys("q")
	p.waitUntil("the terminal to be restored", isRestored)
}

const crashVariable = "TPVIZ_TEST_CRASH"

func init() { subprocessMains[crashVariable] = showCrashingPage }

// crashingPage is a page that panics: on another goroutine after "g", and on its own after any other key.
type crashingPage struct{}

func (crashingPage) Init() tea.Cmd      { return nil }
func (crashingPage) Draw(a canvas.Area) { a.DrawText(0, 0, "about to crash", 0) }

func (crashingPage) Update(msg tea.Msg) tea.Cmd {
	if key, ok := msg.(tea.KeyPressMsg); ok && key.Text == "g" {
		go panic("on purpose")
	} else if ok {
		panic("on purpose")
	}
	return nil
}

func showCrashingPage() {
	terminal.RunIfWatchdog()
	_ = terminal.Show(context.Background(), crashingPage{}, terminal.Options{})
}

func TestPanicRestoresTerminalAndPrintsTrace(t *testing.T) {
	t.Parallel()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	for _, key := range []string{"g", "u"} {
		p, isRestored := runInShell(t, crashVariable+"=1 "+self)
		if err := p.Resize(200, 80); err != nil {
			t.Fatal(err)
		}
		p.waitForScreen(`about to crash`)
		p.PressKeys(key)
		p.waitUntil("the terminal to be restored", isRestored)
		p.waitForScreen(`panic: on purpose\s+goroutine \d+ \[running\]`)
	}
}

func TestDashboardWithoutTerminalExits2(t *testing.T) {
	t.Parallel()
	for args, expected := range map[string]string{"": "tpviz run", "--min-threads 9 --max-threads 2": "min-threads", "--theme pink": "theme"} {
		cmd := exec.Command(buildBinary(), strings.Fields(args)...)
		out, _ := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != 2 || !strings.Contains(strings.ToLower(string(out)), expected) {
			t.Errorf("tpviz %s: %s, with %q", args, cmd.ProcessState, out)
		}
	}
}

func TestResizingDownToOneCell(t *testing.T) {
	t.Parallel()
	p := startDashboard(t, "--sim", "laptop")
	for _, size := range [][2]int{{1, 1}, {200, 50}, {33, 7}, {80, 24}, {1, 1}} {
		if err := p.Resize(size[0], size[1]); err != nil {
			t.Fatal(err)
		}
		if size[0] >= 80 {
			p.waitUntil("a whole frame", func() bool {
				lines := strings.Split(p.Screen(), "\n")
				return len(lines) == size[1] && strings.Contains(lines[0], "SIMULATED") && ansi.StringWidth(strings.TrimRight(lines[size[1]-1], " ")) == size[0]-1
			})
		}
	}
	p.PressKeys("q")
	if p.waitForExit() != 0 {
		t.Error(p.Cmd.ProcessState)
	}
}

func TestPausedWritesNothing(t *testing.T) {
	t.Parallel()
	p := startDashboard(t, writeScenario(t, singleWorkerLoad))
	p.PressKeys("space")
	p.waitForScreen(`PAUSED`)
	p.waitUntil("one second without output", func() bool {
		before := p.WrittenBytes()
		time.Sleep(time.Second)
		return p.WrittenBytes() == before
	})
}

func TestForegroundColorsAreReadable(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		env        []string
		background color.Color
		isReadable func(foreground color.Color) bool
	}{
		"NO_COLOR": {[]string{"NO_COLOR=yes"}, color.Black, func(foreground color.Color) bool { return foreground == nil }},
		"16": {[]string{"TERM=xterm", "COLORTERM="}, color.Black, func(foreground color.Color) bool {
			_, basic := foreground.(ansi.BasicColor)
			return basic || foreground == nil
		}},
		"dark":  {nil, color.Black, func(foreground color.Color) bool { return foreground == nil || getBrightness(foreground) > 0x40 }},
		"light": {nil, color.White, func(foreground color.Color) bool { return foreground == nil || getBrightness(foreground) < 0xc0 }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cmd := exec.Command(buildBinary(), "--sim", "laptop")
			cmd.Env = c.env
			p := startOnTerminal(t, cmd, 80, 24, c.background)
			p.waitForScreen(`tasks/s \d`)
			p.waitUntil("readable foreground colors", func() (ok bool) {
				p.Inspect(func(e *cvt.Emulator) {
					ok = true
					for i := range 80 * 24 {
						cell := e.CellAt(i%80, i/80)
						ok = ok && (cell.Content == " " || cell.Style.Bg != nil || c.isReadable(cell.Style.Fg))
					}
				})
				return ok
			})
		})
	}
}

func getBrightness(c color.Color) uint8 { return color.GrayModel.Convert(c).(color.Gray).Y }

func TestASCIIFlagDrawsOnlyASCII(t *testing.T) {
	t.Parallel()
	p := startDashboard(t, "--ascii", "--sim", "laptop")
	p.PressKeys("2")
	p.waitForScreen(`\+- throughput`)
	if screen := p.Screen(); strings.ContainsFunc(screen, func(r rune) bool { return r > unicode.MaxASCII }) {
		t.Errorf("not ASCII:\n%s", screen)
	}
}
