package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/source/sim"
	"github.com/tpviz/tpviz/scenarios"
)

// simFlags selects the simulator instead of the real pool.
type simFlags struct {
	machine string
	ideal   bool
	paced   bool // advance at wall-clock speed even if the run is not endless
	unpaced bool // the caller advances the clock even if it is
}

func (f *simFlags) register(cmd *cobra.Command) {
	cmd.Flags().Var(&parsedFlag{typeName: "machine", parse: func(text string) error {
		f.machine = text
		_, err := sim.LoadMachine(text)
		return err
	}}, "sim", "simulate a machine: "+sim.MachineForms())
	cmd.Flags().BoolVar(&f.ideal, "ideal", false, "simulate with no overheads (without --sim: on the scenario's machine, or the laptop)")
	var presets []cobra.Completion
	for _, preset := range sim.Presets {
		presets = append(presets, cobra.CompletionWithDesc(preset.Name, preset.Summary))
	}
	_ = cmd.RegisterFlagCompletionFunc("sim", cobra.FixedCompletions(presets, cobra.ShellCompDirectiveDefault))
}

func (f simFlags) isSimulated() bool { return f.machine != "" || f.ideal }

// openSimulation starts a scenario on the simulator. An endless run advances at wall-clock speed.
func (f simFlags) openSimulation(file *scenarios.File, overrides scenarios.Overrides, endless bool) (sample.Source, error) {
	name := cmp.Or(f.machine, file.Machine, sim.Presets[0].Name)
	machine, err := sim.LoadMachine(name)
	if err != nil {
		return nil, newInputError(fmt.Errorf("%s: %w", file.Name, err))
	}
	scenario, err := file.Resolve(scenarios.Machine{Topology: machine, Capacity: sim.Costs(f.ideal).Capacity(machine)}, overrides)
	if err != nil {
		return nil, newInputError(err)
	}
	return sim.New(sim.Config{
		Scenario: scenario, Topology: machine, Machine: name, Ideal: f.ideal, Endless: endless, Paced: endless && !f.unpaced || f.paced,
	}), nil
}
