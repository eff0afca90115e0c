package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/tpviz/tpviz/internal/monitor"
	"github.com/tpviz/tpviz/internal/sample"
)

func newRunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run SCENARIO",
		Short: "Run a scenario without a screen, and print a report",
		Long: "Runs a scenario until its arrivals stop and the pool has drained, and prints a report.\n" +
			"Flags override the scenario's file. Ctrl-C prints the report so far.",
		Example: "tpviz run blocking --duration 3s\ntpviz run mine.toml --max-threads 4 --json",
		Args:    requireArguments(1, "SCENARIO"),
	}
	flags, asJSON, refresh := addSourceFlags(cmd), addJSONFlag(cmd), addRefreshFlag(cmd)
	var record recordFlags
	record.register(cmd)
	changes := addVersusFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := record.checkWithoutScreen(); err != nil {
			return err
		}
		file, err := loadScenario(cmd, args)
		if err != nil {
			return err
		}
		if len(*changes) > 0 {
			runs, err := newVersusRuns(file, *flags, *changes)
			if err != nil {
				return err
			}
			return runs.printComparison(cmd, *refresh, *asJSON)
		}
		source, err := flags.openSource(cmd.Context(), file, false)
		if err != nil {
			return err
		}
		recorder, err := record.createRecorder(source.Info())
		if err != nil {
			return errors.Join(err, source.Close())
		}
		progress := progressLine{writer: cmd.ErrOrStderr()}
		hasWarnedOfDrain := false
		result, err := monitor.Run(cmd.Context(), source, monitor.RunOptions{
			Refresh: *refresh, Record: recorder,
			Progress: func(current *sample.Sample) {
				for _, event := range current.Events {
					if event.Kind == sample.EventNote {
						progress.clear()
						printWarning(cmd, event.Text)
					}
				}
				// A terminal has the progress line. A log gets one warning, so that a long drain is not taken for a hang.
				if !hasWarnedOfDrain && getTerminalWidth(progress.writer) == 0 && source.Info().Kind.Traits().RunsRealLoad {
					if drain := describeDrain(current); drain != "" {
						hasWarnedOfDrain = true
						printWarning(cmd, drain+"; Ctrl-C reports now")
					}
				}
				progress.showRun(file.Name, current)
			},
		})
		err = errors.Join(err, source.Close())
		progress.clear()
		if cmd.Context().Err() != nil {
			printWarning(cmd, "interrupted: the report covers the run so far")
		}
		return errors.Join(err, printReport(cmd, result, *asJSON))
	}
	return cmd
}
