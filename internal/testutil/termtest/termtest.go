// Package termtest runs a program on a pseudo-terminal, behind a terminal emulator, as a user would.
package termtest

import (
	"fmt"
	"image/color"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"time"

	"charm.land/cvt"
	"github.com/creack/pty"
)

// Terminal is a running program and its screen.
type Terminal struct {
	Cmd     *exec.Cmd
	Started time.Time
	TTY     *os.File // the program's side, kept open so that its modes can be read after it exits

	master  *os.File
	changed chan struct{}
	exited  chan struct{}

	mu       sync.Mutex
	emulator *cvt.Emulator
	written  int
}

// Start runs cmd on a true-colour terminal. Variables in cmd.Env are added to the environment.
func Start(cmd *exec.Cmd, width, height int, background color.Color) (*Terminal, error) {
	master, tty, err := pty.Open()
	if err != nil {
		return nil, err
	}
	t := &Terminal{Cmd: cmd, TTY: tty, master: master, emulator: cvt.NewEmulator(width, height),
		changed: make(chan struct{}, 1), exited: make(chan struct{})}
	t.emulator.SetDefaultBackgroundColor(background)
	t.emulator.SetBackgroundColor(background)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = tty, tty, tty
	cmd.Env = append(append(os.Environ(), "TERM=xterm-256color", "COLORTERM=truecolor", "LANG=C.UTF-8", "NO_COLOR=", "TMUX="), cmd.Env...)
	cmd.SysProcAttr = newSession()
	err = t.Resize(width, height)
	if err == nil {
		t.Started = time.Now()
		err = cmd.Start()
	}
	if err != nil {
		master.Close()
		tty.Close()
		return nil, err
	}
	go func() {
		_ = cmd.Wait()
		close(t.exited)
	}()
	go func() { _, _ = io.Copy(master, t.emulator) }() // the emulator's answers to queries
	go t.copyOutput()
	return t, nil
}

func (t *Terminal) copyOutput() {
	buffer := make([]byte, 1<<16)
	for {
		n, err := t.master.Read(buffer)
		if err != nil {
			return
		}
		t.Inspect(func(e *cvt.Emulator) {
			_, _ = e.Write(buffer[:n])
			t.written += n
		})
		select {
		case t.changed <- struct{}{}:
		default:
		}
	}
}

// Inspect calls fn with the emulator locked.
func (t *Terminal) Inspect(fn func(*cvt.Emulator)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	fn(t.emulator)
}

// Screen returns the text on the screen.
func (t *Terminal) Screen() (text string) {
	t.Inspect(func(e *cvt.Emulator) { text = e.String() })
	return text
}

// WrittenBytes returns the number of bytes that the program has written.
func (t *Terminal) WrittenBytes() (n int) {
	t.Inspect(func(*cvt.Emulator) { n = t.written })
	return n
}

var namedKeys = map[string]string{
	"up": "\x1b[A", "down": "\x1b[B", "right": "\x1b[C", "left": "\x1b[D", "home": "\x1b[H", "end": "\x1b[F",
	"pgup": "\x1b[5~", "pgdown": "\x1b[6~", "enter": "\r", "tab": "\t", "space": " ", "backspace": "\x7f",
	"esc":    "\x1b[27u", // unlike a lone ESC, this cannot merge with the key after it
	"ctrl+c": "\x03", "ctrl+z": "\x1a",
}

// PressKeys sends keys. Each is a name such as "enter" or "up", or else text to type.
func (t *Terminal) PressKeys(keys ...string) {
	var typed strings.Builder
	for _, key := range keys {
		if code, named := namedKeys[key]; named {
			key = code
		}
		typed.WriteString(key)
	}
	_, _ = t.master.WriteString(typed.String())
}

// Click presses and releases the left button on a cell.
func (t *Terminal) Click(x, y int) {
	t.PressKeys(fmt.Sprintf("\x1b[<0;%d;%dM\x1b[<0;%[1]d;%[2]dm", x+1, y+1))
}

// Resize changes the size of the terminal.
func (t *Terminal) Resize(width, height int) error {
	t.Inspect(func(e *cvt.Emulator) { e.Resize(width, height) })
	return pty.Setsize(t.master, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)})
}

// WaitForScreen waits until the screen matches a regular expression, and returns the match and its groups.
func (t *Terminal) WaitForScreen(pattern string, timeout time.Duration) ([]string, error) {
	expected, err := regexp.Compile(pattern)
	if err != nil {
		return nil, err
	}
	deadline := time.After(timeout)
	for {
		if match := expected.FindStringSubmatch(t.Screen()); match != nil {
			return match, nil
		}
		select {
		case <-t.changed:
		case <-deadline:
			return nil, fmt.Errorf("%q did not appear within %s on:\n%s", pattern, timeout, t.Screen())
		}
	}
}

// Exited returns a channel that is closed once the program has exited and Cmd.ProcessState is set.
func (t *Terminal) Exited() <-chan struct{} { return t.exited }

// Close sends Ctrl-C, so that the program can clean up, and kills it if it has not exited after 3 s.
func (t *Terminal) Close() {
	t.PressKeys("ctrl+c")
	select {
	case <-t.exited:
	case <-time.After(3 * time.Second):
		_ = t.Cmd.Process.Kill()
		<-t.exited
	}
	t.TTY.Close()
	t.master.Close()
	if replies, ok := t.emulator.InputPipe().(io.Closer); ok {
		replies.Close()
	}
}
