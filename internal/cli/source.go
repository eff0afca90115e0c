package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/source/live"
	"github.com/tpviz/tpviz/internal/source/subprocess"
	"github.com/tpviz/tpviz/internal/source/traced"
	"github.com/tpviz/tpviz/internal/sys/cgroup"
	"github.com/tpviz/tpviz/scenarios"
	"github.com/tpviz/tpviz/topology"
)

// sourceFlags holds the options of a scenario run. A copy can be modified independently.
type sourceFlags struct {
	scenarios.Overrides
	simFlags
}

// addSourceFlags adds the flags of every command that runs a scenario.
func addSourceFlags(cmd *cobra.Command) *sourceFlags {
	f := new(sourceFlags)
	f.Settings = addSettingFlags(cmd)
	addQuotaFlag(cmd, &f.Quota)
	cmd.Flags().StringVar(&f.Variant, "variant", "", "run one of the scenario's variants (see tpviz list)")
	addDurationFlag(cmd, &f.Duration, "duration", "when arrivals stop (default: the scenario's)", time.Millisecond, scenarios.MaxDuration)
	addSeedFlag(cmd, &f.Seed)
	f.register(cmd)
	cmd.ValidArgsFunction = completeScenario
	_ = cmd.RegisterFlagCompletionFunc("variant", completeVariant)
	return f
}

func addSeedFlag(cmd *cobra.Command, target **uint64) {
	addParsedFlag(cmd, "seed", "the seed of arrivals and task sizes (default: the scenario's)", func(text string) error {
		seed, err := strconv.ParseUint(strings.TrimSpace(text), 10, 64)
		if err != nil {
			return fmt.Errorf("seed must be a whole number from 0, not %q", text)
		}
		*target = &seed
		return nil
	})
}

// openSource starts a scenario. If endless is true, arrivals continue until the source is closed.
func (f sourceFlags) openSource(ctx context.Context, file *scenarios.File, endless bool) (sample.Source, error) {
	if f.isSimulated() {
		return f.openSimulation(file, f.Overrides, endless)
	}
	host, err := topology.Host()
	if err != nil {
		return nil, err
	}
	machine := scenarios.Machine{Topology: host, Quota: cgroup.ReadOwnQuota()}
	scenario, err := file.Resolve(machine, f.Overrides)
	if err != nil {
		return nil, newInputError(err)
	}
	if feature := scenario.NeedsSimulator(); feature != "" {
		return nil, newInputError(fmt.Errorf("%s uses %s, which only the simulator has: add --sim laptop", file.Name, feature))
	}
	cgroup.RemoveStale()
	if scenario.Quota > 0 {
		source, err := subprocess.Open(ctx, subprocess.Job{Path: file.Path, Text: file.Text, Machine: machine, Overrides: f.Overrides, Endless: endless})
		if err != nil {
			return nil, wrapQuotaError(err)
		}
		return traced.Wrap(source), nil
	}
	source, err := live.Open(scenario, host, live.Options{Endless: endless})
	if err != nil {
		return nil, err
	}
	return traced.Wrap(source), nil
}

// loadScenario reads the scenario args[0], or the default scenario if args is empty.
func loadScenario(cmd *cobra.Command, args []string) (*scenarios.File, error) {
	name := ""
	if len(args) > 0 {
		name = args[0]
		if name == "" {
			return nil, newUsageError(cmd, errors.New("SCENARIO is empty"))
		}
	}
	file, err := scenarios.Open(name)
	switch {
	case err == nil:
	case isRecording(name):
		err = fmt.Errorf("%s is a recording, not a scenario: open it with tpviz replay %[1]s", name)
	case !cmd.HasParent():
		err = suggestCommand(cmd, name, err)
	}
	return file, newInputError(err)
}

func completeScenario(_ *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return slices.DeleteFunc(scenarios.ListNames(), func(name string) bool { return !strings.HasPrefix(name, prefix) }), cobra.ShellCompDirectiveDefault
}

func completeVariant(cmd *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	file, err := loadScenario(cmd, args)
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return file.VariantNames(), cobra.ShellCompDirectiveNoFileComp
}
