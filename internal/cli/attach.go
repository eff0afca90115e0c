package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"

	"github.com/tpviz/tpviz/internal/monitor"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/source/process"
	"github.com/tpviz/tpviz/internal/source/remote"
	"github.com/tpviz/tpviz/internal/source/traced"
	"github.com/tpviz/tpviz/internal/sys/proclist"
	"github.com/tpviz/tpviz/internal/units"
	"github.com/tpviz/tpviz/internal/wire"
	"github.com/tpviz/tpviz/tui"
	"github.com/tpviz/tpviz/tui/terminal"
)

type attachFlags struct {
	json     *bool
	report   bool
	duration time.Duration
	refresh  *time.Duration
	record   recordFlags
	quota    float64
}

const (
	defaultAttachDuration = 5 * time.Second
	maxAttachDuration     = 24 * time.Hour
)

var errDashboardNeedsTerminal = newInputError(errors.New("the dashboard needs a terminal: add --report or --json"))

func newAttachCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "attach [PID | NAME | -- COMMAND...]",
		Short: "Show why work waits in another process",
		Long: "Shows a Linux process and its descendants, and does not modify them.\n" +
			"NAME is a program, a script or a jar. After --, it starts COMMAND and follows it until it exits.\n" +
			"Without an argument, it opens the screen of tpviz top.",
		Example: "tpviz attach nginx\ntpviz attach 4242 --report --duration 10s\ntpviz attach --quota 0.5 --report -- java -jar orders.jar",
		Args: func(cmd *cobra.Command, args []string) error {
			switch dashIndex := cmd.ArgsLenAtDash(); {
			case dashIndex > 0:
				return fmt.Errorf("unexpected argument %q before --: give either a process or a command", args[0])
			case dashIndex == 0 && len(args) == 0:
				return errors.New("COMMAND is missing after --")
			case dashIndex < 0 && len(args) > 1:
				return fmt.Errorf("unexpected argument %q: to start a command, put -- before it", args[1])
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	f := &attachFlags{json: addJSONFlag(cmd), refresh: addRefreshFlag(cmd)}
	cmd.Flags().BoolVar(&f.report, "report", false, "print a report instead of showing the dashboard")
	addDurationFlag(cmd, &f.duration, "duration",
		"print a report after this long (default: "+defaultAttachDuration.String()+", or until COMMAND exits)", time.Millisecond, maxAttachDuration)
	addQuotaFlag(cmd, &f.quota)
	f.record.register(cmd)
	cmd.RunE = f.run
	return cmd
}

func (f *attachFlags) isHeadless() bool { return *f.json || f.report || f.duration > 0 }

func (f *attachFlags) run(cmd *cobra.Command, args []string) error {
	if err := f.record.checkWithoutScreen(); err != nil && f.isHeadless() {
		return err
	}
	if cmd.ArgsLenAtDash() == 0 {
		return f.runCommand(cmd, args)
	}
	if f.quota > 0 {
		return newUsageError(cmd, errors.New("--quota needs -- COMMAND: tpviz does not change a running process"))
	}
	pid, err := selectPID(cmd, args)
	if pid == 0 {
		return err
	}
	return f.attachToPID(cmd, pid)
}

func (f *attachFlags) attachToPID(cmd *cobra.Command, pid int) error {
	source, err := openProcessSource(cmd, pid)
	if err != nil {
		return err
	}
	if !f.isHeadless() {
		return f.showDashboard(cmd, source)
	}
	recorder, err := f.record.createRecorder(source.Info())
	if err != nil {
		return errors.Join(err, source.Close())
	}
	duration, elapsed := cmp.Or(f.duration, defaultAttachDuration), time.Duration(0)
	progress := progressLine{writer: cmd.ErrOrStderr()}
	result, err := monitor.Run(cmd.Context(), source, monitor.RunOptions{
		Refresh: *f.refresh, Duration: duration, Record: recorder,
		Progress: func(current *sample.Sample) {
			elapsed = current.At
			progress.draw(fmt.Sprintf("watching %s: %.1fs of %s", units.SanitizeText(source.Info().Name), elapsed.Seconds(), duration))
		},
	})
	err = errors.Join(err, source.Close())
	progress.clear()
	if cmd.Context().Err() != nil {
		printWarning(cmd, "interrupted: the report covers "+units.FormatDuration(elapsed))
	} else if err == nil && elapsed < duration {
		printWarning(cmd, fmt.Sprintf("process %d has ended: the report covers %s", pid, units.FormatDuration(elapsed)))
	}
	return errors.Join(err, printReport(cmd, result, *f.json))
}

// showDashboard shows source until the user quits, and closes it.
func (f *attachFlags) showDashboard(cmd *cobra.Command, source sample.Source) error {
	if terminal.Check() != nil {
		return errors.Join(errDashboardNeedsTerminal, source.Close())
	}
	recorder, err := f.record.createRecorder(source.Info())
	if err != nil {
		return errors.Join(err, source.Close())
	}
	m := monitor.Watch(source, monitor.Options{Refresh: *f.refresh, Record: recorder, Trace: f.record.trace})
	return tui.Run(cmd.Context(), tui.Options{Monitor: m}, getTerminalOptions(cmd))
}

// selectPID returns 0 on an error or if the user selects no process.
func selectPID(cmd *cobra.Command, args []string) (int, error) {
	if len(args) == 0 {
		if terminal.Check() != nil {
			return 0, newUsageError(cmd, errors.New("PID is missing, and there is no terminal to pick one in"))
		}
		return showTop(cmd, defaultTopRefresh)
	}
	target := strings.TrimSpace(args[0])
	if strings.Trim(target, "+0123456789") != "" {
		return findPIDByName(target)
	}
	pid, err := strconv.ParseInt(target, 10, 32)
	if err != nil || pid <= 0 {
		return 0, newUsageError(cmd, fmt.Errorf("PID must be the number of a process, not %q", args[0]))
	}
	return int(pid), nil
}

func findPIDByName(name string) (int, error) {
	processes, err := proclist.Read()
	if err != nil {
		return 0, err
	}
	matches := processes.FindByName(name)
	switch len(matches) {
	case 0:
		return 0, newInputError(fmt.Errorf("no process is called %q; to start it, run tpviz attach -- %[1]s", name))
	case 1:
		return matches[0].PID, nil
	}
	const maxCommandColumns = 160
	var list strings.Builder
	for _, p := range matches {
		fmt.Fprintf(&list, "\n%7d  %s", p.PID, ansi.Truncate(units.SanitizeText(p.CommandLine()), maxCommandColumns, "..."))
	}
	return 0, newInputError(fmt.Errorf("%d processes match %q; give one of these PIDs:%s", len(matches), name, &list))
}

// openProcessSource connects to the pool/inspect socket of pid if it has one, and otherwise reads /proc.
func openProcessSource(cmd *cobra.Command, pid int) (sample.Source, error) {
	inspectSource, inspectErr := remote.Attach(cmd.Context(), pid)
	if inspectErr == nil {
		return traced.Wrap(inspectSource), nil
	}
	source, err := process.Open(pid)
	if !errors.Is(inspectErr, wire.ErrNoSocket) {
		printWarning(cmd, inspectErr.Error()+"\nShowing only the kernel's data.")
	}
	if err != nil {
		return nil, newInputError(err)
	}
	return traced.Wrap(source), nil
}
