package cli

import (
	"errors"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tpviz/tpviz/internal/monitor"
	"github.com/tpviz/tpviz/internal/source/sim"
	"github.com/tpviz/tpviz/scenarios"
	"github.com/tpviz/tpviz/tui"
	"github.com/tpviz/tpviz/tui/terminal"
)

// addDashboard makes the root command show the dashboard on a scenario.
func addDashboard(root *cobra.Command) {
	flags, refresh := addSourceFlags(root), addRefreshFlag(root)
	var record recordFlags
	record.register(root)
	clock, changes := addClockFlags(root, sim.MinSpeed), addVersusFlag(root)
	root.RunE = func(cmd *cobra.Command, args []string) error {
		first, err := loadScenario(cmd, args)
		if err != nil {
			return err
		}
		if len(*changes) > 0 {
			runs, err := newVersusRuns(first, *flags, *changes)
			if err != nil {
				return err
			}
			return runs.showScreen(cmd, *refresh, *clock)
		}
		if !clock.isDefault() && !flags.isSimulated() {
			return errClockNeedsSimulation
		}
		if terminalErr := terminal.Check(); terminalErr != nil {
			source, err := flags.openSource(cmd.Context(), first, true) // report an invalid flag before the missing terminal
			if err != nil {
				return err
			}
			return errors.Join(newInputError(terminalErr), source.Close())
		}
		options := tui.Options{Scenario: first.Name, Variant: flags.Variant}
		if len(args) > 0 && !isBuiltInScenario(args[0]) {
			options.Scenario = args[0]
		}
		options.Scenarios = listPickerScenarios(options.Scenario, first)
		started := false
		options.Open = func(name, variant string) (_ *monitor.Monitor, err error) {
			file, runFlags := first, *flags
			if name != options.Scenario || started && isRegularFile(name) { // a restart rereads a file, but a pipe can be read only once
				file, err = scenarios.Open(name)
				if err != nil {
					return nil, newInputError(err)
				}
			}
			runFlags.Variant = variant
			source, err := runFlags.openSource(cmd.Context(), file, true)
			if err != nil && started && file.Machine != "" { // the user cannot add --sim from the dashboard
				source, err = runFlags.openSimulation(file, runFlags.Overrides, true)
			}
			started = true
			if err != nil {
				return nil, err
			}
			recording, err := record.createRecorder(source.Info())
			if err != nil {
				return nil, errors.Join(err, source.Close())
			}
			return clock.watch(source, monitor.Options{Refresh: *refresh, Record: recording, Trace: record.trace}), nil
		}
		return tui.Run(cmd.Context(), options, getTerminalOptions(cmd))
	}
}

func isRegularFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// listPickerScenarios returns the catalogue, preceded by file unless name is a built-in scenario.
func listPickerScenarios(name string, file *scenarios.File) []tui.Scenario {
	var list []tui.Scenario
	if !slices.Contains(scenarios.ListNames(), name) {
		list = append(list, tui.Scenario{Name: name, Summary: file.Summary, Variants: file.VariantNames()})
	}
	for _, f := range scenarios.LoadCatalogue() {
		list = append(list, tui.Scenario{Name: f.Name, Summary: f.Summary, Variants: f.VariantNames()})
	}
	return list
}
