package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tpviz/tpviz/internal/analysis/report"
	"github.com/tpviz/tpviz/internal/experiment/sweep"
	"github.com/tpviz/tpviz/internal/monitor"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/source/sim"
	"github.com/tpviz/tpviz/scenarios"
	"github.com/tpviz/tpviz/topology"
)

func newSweepCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sweep SCENARIO",
		Short: "Run a scenario once for each value of a setting, and recommend one",
		Long: "Runs a scenario with the same arrivals for each value of one or two settings. It prints a table,\n" +
			"a plot of throughput and p99 latency, and the smallest value that meets the goal.",
		Example: "tpviz sweep blocking --vary max-threads=2,4,8,16,32 --p99 80ms --duration 2s\n" +
			"tpviz sweep mixed --sim laptop --vary active-limit=1..8 --vary steal=true,false --csv",
		Args: requireArguments(1, "SCENARIO"),
	}
	flags, asJSON, refresh := addSourceFlags(cmd), addJSONFlag(cmd), addRefreshFlag(cmd)
	asCSV := cmd.Flags().Bool("csv", false, "print CSV")
	axes, goal := addVaryFlag(cmd), addGoalFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *asJSON && *asCSV {
			return newUsageError(cmd, errors.New("choose one of --json and --csv"))
		}
		file, err := loadScenario(cmd, args)
		if err != nil {
			return err
		}
		plan, err := sweep.Plan(*axes, flags.Overrides, *goal)
		if err != nil {
			return newUsageError(cmd, err)
		}
		s := sweepRunner{plan: plan, file: file, flags: *flags, refresh: *refresh, progress: progressLine{writer: cmd.ErrOrStderr()}}
		if err := s.validate(); err != nil {
			return newInputError(err)
		}
		err = plan.Execute(cmd.Context(), s.run)
		s.progress.clear()
		switch out := cmd.OutOrStdout(); {
		case len(plan.FinishedRuns()) == 0:
			return err
		case *asJSON:
			return errors.Join(err, plan.WriteJSON(out))
		case *asCSV:
			return errors.Join(err, plan.WriteCSV(out))
		default:
			return errors.Join(err, plan.WriteText(out, isASCIIOnly(cmd)))
		}
	}
	return cmd
}

func addVaryFlag(cmd *cobra.Command) *[]sweep.Axis {
	axes := new([]sweep.Axis)
	addParsedFlag(cmd, "vary", "SETTING, POOL.SETTING, RESOURCE.permits or quota, and its values: active-limit=1,2,4 or db.permits=1..16; at most twice", func(text string) error {
		axis, err := sweep.ParseAxis(text)
		*axes = append(*axes, axis)
		return err
	})
	_ = cmd.RegisterFlagCompletionFunc("vary", cobra.FixedCompletions(sweep.ListAxisNames(), cobra.ShellCompDirectiveNoFileComp|cobra.ShellCompDirectiveNoSpace))
	return axes
}

func addGoalFlags(cmd *cobra.Command) *sweep.Goal {
	goal := new(sweep.Goal)
	addDurationFlag(cmd, &goal.P99, "p99", "goal: p99 latency at most this", time.Nanosecond, 24*time.Hour)
	addParsedFlag(cmd, "throughput", "goal: at least this many tasks a second (goodput, if the scenario has clients)", func(text string) (err error) {
		goal.Throughput, err = strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil || !(goal.Throughput > 0) || math.IsInf(goal.Throughput, 0) {
			return fmt.Errorf("throughput must be a number of tasks a second above 0, not %q", text)
		}
		return nil
	})
	cmd.Flags().StringVar(&goal.Load, "load", "", "apply the goal to this load only")
	return goal
}

// sweepRunner executes the runs of a sweep.
type sweepRunner struct {
	plan      *sweep.Sweep
	file      *scenarios.File
	flags     sourceFlags
	refresh   time.Duration
	progress  progressLine
	durations []time.Duration // of each run's arrivals
}

// withSweepRun returns f with the settings of run.
func (f sourceFlags) withSweepRun(run sweep.Run) sourceFlags {
	f.Overrides = run.Overrides
	return f
}

// validate resolves the scenario of every run, so that an error is reported before the first run starts.
func (s *sweepRunner) validate() error {
	machine, err := topology.Host()
	if s.flags.isSimulated() {
		machine, err = sim.LoadMachine(cmp.Or(s.flags.machine, s.file.Machine, sim.Presets[0].Name))
	}
	if err != nil {
		return err
	}
	for _, run := range s.plan.Runs {
		scenario, err := s.file.Resolve(scenarios.Machine{Topology: machine}, s.flags.withSweepRun(run).Overrides)
		if err != nil {
			return fmt.Errorf("%s: %w", run.Label, err)
		}
		var loads []string
		for _, load := range scenario.Loads {
			loads = append(loads, load.Name)
		}
		if goalLoad := s.plan.Goal.Load; goalLoad != "" && !slices.ContainsFunc(loads, func(name string) bool { return strings.EqualFold(name, goalLoad) }) {
			return fmt.Errorf("%s has no load %q: there are %s", s.file.Name, goalLoad, strings.Join(loads, ", "))
		}
		s.durations = append(s.durations, scenario.Duration)
	}
	return nil
}

func (s *sweepRunner) run(ctx context.Context, index int) (*report.Report, error) {
	source, err := s.flags.withSweepRun(s.plan.Runs[index]).openSource(ctx, s.file, false)
	if err != nil {
		return nil, err
	}
	result, err := monitor.Run(ctx, source, monitor.RunOptions{Refresh: s.refresh, Progress: func(current *sample.Sample) {
		if s.progress.isDue() {
			s.progress.draw(s.plan.FormatProgress(index, current.At.Seconds()/s.durations[index].Seconds()))
		}
	}})
	return result, errors.Join(err, source.Close())
}
