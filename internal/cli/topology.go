package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/charmbracelet/x/term"
	"github.com/spf13/cobra"

	"github.com/tpviz/tpviz/topology"
	"github.com/tpviz/tpviz/tui/topologyview"
)

const defaultWidth = 100

func newTopologyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "topology",
		Short:   "Draw the machine: packages, nodes, caches, cores and CPUs",
		Example: "tpviz topology\ntpviz topology --json",
		Args:    requireArguments(0),
	}
	root := cmd.Flags().String("root", "", "read the sys/ and proc/ in this directory instead of this machine's")
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		t, err := readTopology(*root)
		if err != nil {
			return err
		}
		if *asJSON {
			return json.NewEncoder(cmd.OutOrStdout()).Encode(t.Summary())
		}
		width, _, err := term.GetSize(os.Stdout.Fd())
		if err != nil || width == 0 {
			width = defaultWidth
		}
		palette := getTerminalOptions(cmd).DetectAppearance(os.Stdout).NewPalette()
		_, err = io.WriteString(cmd.OutOrStdout(), topologyview.New(t).Render(width, palette))
		return err
	}
	return cmd
}

func readTopology(root string) (*topology.Topology, error) {
	if root == "" {
		return topology.Host()
	}
	t, err := topology.Read(os.DirFS(root))
	if err != nil {
		return nil, newInputError(fmt.Errorf("root %s: %w", root, err))
	}
	return t, nil
}
