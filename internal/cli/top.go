package cli

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/tpviz/tpviz/internal/sys/cgroup"
	"github.com/tpviz/tpviz/internal/top"
	"github.com/tpviz/tpviz/internal/units"
	"github.com/tpviz/tpviz/tui/terminal"
	"github.com/tpviz/tpviz/tui/topscreen"
)

const (
	defaultTopRefresh  = time.Second
	defaultTopDuration = 2 * time.Second
	topWindow          = 10 * time.Second // long enough to show a group that is throttled once in several seconds
)

func newTopCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "top",
		Short: "List the host's cgroups, most throttled first",
		Long: "Shows every cgroup's CPU quota, usage, throttling and pressure, with its container, pod or unit name.\n" +
			"Enter attaches to the service in the selected cgroup.",
		Example:           "tpviz top\ntpviz top --json --duration 10s",
		Args:              requireArguments(0),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	asJSON, asText := addJSONFlag(cmd), cmd.Flags().Bool("report", false, "print a table instead of showing the screen")
	refresh, duration := defaultTopRefresh, time.Duration(0)
	addDurationFlag(cmd, &refresh, "refresh", "time between scans", 100*time.Millisecond, time.Minute)
	addDurationFlag(cmd, &duration, "duration", "print a report after this long (default: "+defaultTopDuration.String()+")", time.Millisecond, maxAttachDuration)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *asJSON || *asText || duration > 0 {
			return printTopReport(cmd, cmp.Or(duration, defaultTopDuration), *asJSON)
		}
		if terminal.Check() != nil {
			return errDashboardNeedsTerminal
		}
		pid, err := showTop(cmd, refresh)
		if pid == 0 {
			return err
		}
		flags := attachFlags{json: asJSON, refresh: new(defaultRefresh)}
		return flags.attachToPID(cmd, pid)
	}
	return cmd
}

// showTop returns the process that the user selects, or 0.
func showTop(cmd *cobra.Command, refresh time.Duration) (int, error) {
	collector, err := top.NewCollector(cgroup.NewHostFS(), topWindow)
	if err != nil {
		return 0, err
	}
	screen := topscreen.New(collector.Collect, refresh)
	err = terminal.Show(cmd.Context(), screen, getTerminalOptions(cmd))
	return screen.SelectedPID, err
}

// printTopReport compares two scans, duration apart. The counters are cumulative, so it misses nothing in between.
func printTopReport(cmd *cobra.Command, duration time.Duration, asJSON bool) error {
	collector, err := top.NewCollector(cgroup.NewHostFS(), duration)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), duration)
	defer cancel()
	collector.Collect()
	<-ctx.Done()
	snapshot := collector.Collect()
	if cmd.Context().Err() != nil {
		printWarning(cmd, "interrupted: the report covers "+units.FormatDuration(snapshot.Window))
	}
	if asJSON {
		return writeJSON(cmd.OutOrStdout(), snapshot)
	}
	_, err = io.WriteString(cmd.OutOrStdout(), snapshot.FormatText())
	return err
}
