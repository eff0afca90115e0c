package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tpviz/tpviz/internal/units"
	"github.com/tpviz/tpviz/scenarios"
)

func newShowCommand() *cobra.Command {
	return &cobra.Command{
		Use:       "show SCENARIO",
		Short:     "Print a built-in scenario's file, to copy and edit",
		Example:   "tpviz show blocking > mine.toml",
		Args:      requireArguments(1, "SCENARIO"),
		ValidArgs: scenarios.ListNames(),
		RunE: func(cmd *cobra.Command, args []string) error {
			file, err := loadScenario(cmd, args)
			if err != nil {
				return err
			}
			// A user's file can contain control characters in its comments.
			for line := range strings.Lines(strings.TrimPrefix(string(file.Text), "\ufeff")) {
				line = strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "  ")
				if _, err := fmt.Fprintln(cmd.OutOrStdout(), units.SanitizeText(line)); err != nil {
					return err
				}
			}
			return nil
		},
	}
}
