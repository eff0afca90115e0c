package cli

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/tpviz/tpviz/internal/monitor"
	"github.com/tpviz/tpviz/tui"
	"github.com/tpviz/tpviz/tui/terminal"
)

func newReplayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "replay FILE",
		Short:   "Play a recording in the dashboard, or print its report",
		Example: "tpviz replay run.tpviz\ntpviz replay run.tpviz --from 90s --speed 4\ntpviz replay run.tpviz --json",
		Args:    requireArguments(1, "FILE"),
	}
	asJSON, asText := addJSONFlag(cmd), cmd.Flags().Bool("report", false, "print the report")
	refresh, clock := addRefreshFlag(cmd), addClockFlags(cmd, 0)
	var from time.Duration
	addDurationFlag(cmd, &from, "from", "start playing at this time", 0, maxRecordingDuration)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		headless := *asJSON || *asText
		if headless && from > 0 {
			return newUsageError(cmd, errors.New("a report covers the whole recording; for a part, use tpviz export --from"))
		}
		r, err := openRecording(cmd, args[0])
		if err != nil {
			return err
		}
		defer r.Close()
		if r.End == 0 && !*asJSON {
			return nil // openRecording has printed a warning
		}
		if headless {
			report, err := monitor.Summarize(cmd.Context(), &r.SampleLog)
			if err != nil {
				return wrapDecodeError(r.Path, err)
			}
			return printReport(cmd, report, *asJSON)
		}
		if terminal.Check() != nil {
			return newInputError(errors.New("playing a recording needs a terminal: add --report or --json to print its report"))
		}
		m := monitor.Replay(r, monitor.Options{Refresh: *refresh})
		m.Seek(from)
		clock.apply(m)
		return wrapDecodeError(r.Path, tui.Run(cmd.Context(), tui.Options{Monitor: m}, getTerminalOptions(cmd)))
	}
	return cmd
}
