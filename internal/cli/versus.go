package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tpviz/tpviz/internal/experiment/sweep"
	"github.com/tpviz/tpviz/internal/monitor"
	"github.com/tpviz/tpviz/internal/recording"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/scenarios"
	"github.com/tpviz/tpviz/tui/terminal"
	"github.com/tpviz/tpviz/tui/versusscreen"
)

// addVersusFlag adds --vs. Parsing appends its values to the returned slice.
func addVersusFlag(cmd *cobra.Command) *[]string {
	changes := cmd.Flags().StringArray("vs", nil, "compare a simulation with the same one after a change: SETTING=VALUE or a variant; repeatable")
	_ = cmd.RegisterFlagCompletionFunc("vs", completeVariant)
	cmd.MarkFlagsMutuallyExclusive("vs", "record")
	return changes
}

// versusRuns are a simulation and the same one with the changes of --vs.
type versusRuns struct {
	file   *scenarios.File
	flags  [2]sourceFlags
	labels [2]string
}

func newVersusRuns(file *scenarios.File, baseline sourceFlags, changes []string) (versusRuns, error) {
	changed := baseline
	for _, change := range changes {
		if err := changed.applyChange(strings.TrimSpace(change)); err != nil {
			return versusRuns{}, newInputError(fmt.Errorf("--vs %s: %s", change, strings.TrimPrefix(err.Error(), "vary: ")))
		}
	}
	return versusRuns{file, [2]sourceFlags{baseline, changed}, [2]string{cmp.Or(baseline.Variant, "baseline"), strings.Join(changes, " ")}}, nil
}

// applyChange applies a variant's name, or one value of anything that --vary accepts.
func (f *sourceFlags) applyChange(change string) error {
	_, value, isSetting := strings.Cut(change, "=")
	switch {
	case change == "" || isSetting && (value == "" || strings.Contains(value, ",") || strings.Contains(value, "..")):
		return errors.New("give a variant, or a setting with one value, such as max-threads=64")
	case !isSetting:
		f.Variant = change
		return nil
	}
	axis, err := sweep.ParseAxis(change)
	if err != nil {
		return err
	}
	f.Overrides = axis.Apply(f.Overrides, axis.Values[0])
	return nil
}

// openSources returns two unpaced simulations.
func (v versusRuns) openSources(endless bool) (sources [2]sample.Source, err error) {
	for i, flags := range v.flags {
		flags.unpaced = true
		sources[i], err = flags.openSimulation(v.file, flags.Overrides, endless)
		if err != nil {
			return sources, fmt.Errorf("%s: %w", v.labels[i], err)
		}
	}
	return sources, nil
}

func (v versusRuns) showScreen(cmd *cobra.Command, refresh time.Duration, clock clockFlags) error {
	ctx, cancel := context.WithCancel(cmd.Context())
	defer cancel()
	screen, err := versusscreen.New(ctx, versusscreen.Options{
		Open: func() ([2]sample.Source, error) { return v.openSources(true) }, Labels: v.labels, Refresh: refresh, Speed: clock.speed, Paused: clock.paused,
	})
	if err != nil {
		return err
	}
	if err := terminal.Check(); err != nil {
		return newInputError(err)
	}
	return terminal.Show(ctx, screen, getTerminalOptions(cmd))
}

// printComparison records both simulations, and prints what tpviz compare would.
func (v versusRuns) printComparison(cmd *cobra.Command, refresh time.Duration, asJSON bool) error {
	sources, err := v.openSources(false)
	if err != nil {
		return err
	}
	directory, err := os.MkdirTemp("", "tpviz-vs-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(directory)
	paths := []string{filepath.Join(directory, "a"), filepath.Join(directory, "b")}
	progress := progressLine{writer: cmd.ErrOrStderr()}
	for i, source := range sources {
		recorder, err := recording.Create(paths[i], source.Info(), false)
		if err != nil {
			return err
		}
		_, err = monitor.Run(cmd.Context(), source, monitor.RunOptions{
			Refresh: refresh, Record: recorder, Progress: func(current *sample.Sample) { progress.showRun(v.labels[i], current) },
		})
		progress.clear()
		if cmd.Context().Err() != nil {
			return errors.New("interrupted: the runs are incomplete, so they cannot be compared")
		}
		if err != nil {
			return err
		}
	}
	return compareRecordings(cmd, paths, v.labels[:], asJSON)
}
