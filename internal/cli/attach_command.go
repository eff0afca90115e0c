package cli

import (
	"context"
	"debug/buildinfo"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"time"

	"github.com/charmbracelet/x/term"
	"github.com/spf13/cobra"

	"github.com/tpviz/tpviz/internal/monitor"
	"github.com/tpviz/tpviz/internal/source/subprocess"
	"github.com/tpviz/tpviz/internal/sys/cgroup"
	"github.com/tpviz/tpviz/internal/wire"
	"github.com/tpviz/tpviz/tui/terminal"
)

// runCommand starts the program args[0] and attaches to it. Its output goes to stderr, except that
// a log file replaces a terminal that shows the dashboard.
func (f *attachFlags) runCommand(cmd *cobra.Command, args []string) (err error) {
	path, err := exec.LookPath(args[0])
	if err != nil {
		return newInputError(fmt.Errorf("cannot start %q: %w", args[0], errors.Unwrap(err)))
	}
	options := subprocess.CommandOptions{Path: path, Args: args, Input: os.Stdin, Output: os.Stderr, Quota: f.quota}
	if f.isHeadless() {
		return f.attachToCommand(cmd, options)
	}
	if terminal.Check() != nil {
		return errDashboardNeedsTerminal
	}
	if term.IsTerminal(os.Stdin.Fd()) {
		options.Input, err = os.Open(os.DevNull)
		if err != nil {
			return err
		}
		defer options.Input.Close()
	}
	if term.IsTerminal(os.Stderr.Fd()) {
		options.Output, err = os.CreateTemp("", "tpviz-output-*.log")
		if err != nil {
			return fmt.Errorf("cannot create a file for the output of %s: %w", args[0], err)
		}
		defer closeOutputLog(cmd, options.Output, args[0])
	}
	return f.attachToCommand(cmd, options)
}

// closeOutputLog prints the path of log, or removes it if it is empty.
func closeOutputLog(cmd *cobra.Command, log *os.File, program string) {
	defer log.Close()
	if info, err := log.Stat(); err == nil && info.Size() == 0 {
		_ = os.Remove(log.Name())
		return
	}
	printWarning(cmd, fmt.Sprintf("the output of %s is in %s", program, log.Name()))
}

func (f *attachFlags) attachToCommand(cmd *cobra.Command, options subprocess.CommandOptions) error {
	cgroup.RemoveStale()
	program, err := subprocess.StartCommand(cmd.Context(), options)
	if err != nil {
		return wrapQuotaError(err)
	}
	waitForInspectSocket(cmd.Context(), options.Path, program.PID)
	source, err := openProcessSource(cmd, program.PID)
	if err != nil {
		// %v: an early exit is not an input error.
		return errors.Join(program.Stop(), fmt.Errorf("%s could not be sampled: %v", options.Args[0], err)) //nolint:errorlint
	}
	if !f.isHeadless() {
		err := f.showDashboard(cmd, source)
		return errors.Join(err, program.Stop())
	}
	recorder, err := f.record.createRecorder(source.Info())
	if err != nil {
		return errors.Join(err, source.Close(), program.Stop())
	}
	result, err := monitor.Run(cmd.Context(), source, monitor.RunOptions{Refresh: *f.refresh, Duration: f.duration, Record: recorder})
	err = errors.Join(err, source.Close())
	stopErr := program.Stop() // before the report, so that no output follows it
	if cmd.Context().Err() != nil {
		printWarning(cmd, "interrupted: the report covers the run so far")
		if errors.As(stopErr, new(subprocess.ExitError)) {
			stopErr = nil // the signal also reached the program
		}
	}
	return errors.Join(err, stopErr, printReport(cmd, result, *f.json))
}

// waitForInspectSocket gives a Go program that depends on this module time to call inspect.Serve.
func waitForInspectSocket(ctx context.Context, executable string, pid int) {
	const attemptCount, retryInterval = 50, 20 * time.Millisecond
	info, err := buildinfo.ReadFile(executable)
	if err != nil || !slices.ContainsFunc(info.Deps, func(m *debug.Module) bool { return m.Path == "github.com/tpviz/tpviz" }) {
		return
	}
	for attempt := 0; attempt < attemptCount && ctx.Err() == nil; attempt++ {
		conn, err := wire.Dial(pid)
		if err == nil {
			_ = conn.Close()
			return
		}
		time.Sleep(retryInterval)
	}
}
