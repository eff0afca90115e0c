package terminal

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime/debug"

	"github.com/tpviz/tpviz/internal/sys/cgroup"
)

// A panic on another goroutine, a fatal error or SIGKILL ends the process without running any of
// its code, so only another process can restore the terminal. The watchdog is this program started
// again. It reads a pipe that receives the runtime's crash report, and that closes when we die.

const (
	watchdogVariable = "TPVIZ_TERMINAL_GUARD" // holds the modes to restore
	cleanExitByte    = 0
)

// startWatchdog starts the process that restores c's modes if this one dies before calling stop.
func startWatchdog(c *console) (stop func(), err error) {
	encodedModes, err := json.Marshal(c.savedModes)
	if err != nil {
		return nil, err
	}
	executable, err := os.Executable()
	if err != nil {
		return nil, err
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	watchdog := exec.Command(executable)
	watchdog.Args[0] = "tpviz-terminal-guard"
	watchdog.Env = append(os.Environ(), watchdogVariable+"="+string(encodedModes), "GOMAXPROCS=1")
	watchdog.Stdin, watchdog.Stdout, watchdog.Stderr = reader, c.output, c.input
	if err := watchdog.Start(); err != nil {
		writer.Close()
		return nil, err
	}
	_ = debug.SetCrashOutput(writer, debug.CrashOptions{})
	return func() {
		_ = debug.SetCrashOutput(nil, debug.CrashOptions{})
		_, _ = writer.Write([]byte{cleanExitByte})
		writer.Close()
		_ = watchdog.Wait()
	}, nil
}

// RunIfWatchdog does the watchdog's work and exits, if this process was started for that.
// A program that uses Show must call it before anything else.
func RunIfWatchdog() {
	if encodedModes := os.Getenv(watchdogVariable); encodedModes != "" {
		runWatchdog(encodedModes)
		os.Exit(0)
	}
}

func runWatchdog(encodedModes string) {
	signal.Ignore(watchdogIgnoredSignals...)
	pipe := bufio.NewReader(os.Stdin)
	if first, err := pipe.Peek(1); err == nil && first[0] == cleanExitByte {
		return
	}
	// The modes go back at once, before the shell takes over.
	c := console{input: os.Stderr, output: os.Stdout}
	_ = json.Unmarshal([]byte(encodedModes), &c.savedModes)
	c.restoreModes()
	// The runtime writes its report on the page too. Once it has done, that goes, and the report is shown afresh.
	report, _ := io.ReadAll(pipe)
	if cgroup.IsThreadLimitCrash(string(report)) {
		report = fmt.Appendf(nil, "tpviz: %v\n", cgroup.ErrThreadLimit)
	}
	_, _ = os.Stdout.Write(append([]byte(leaveScreen), report...))
}
