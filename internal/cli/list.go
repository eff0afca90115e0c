package cli

import (
	"fmt"
	"io"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/spf13/cobra"

	"github.com/tpviz/tpviz/scenarios"
)

func newListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "list",
		Short:             "List the built-in scenarios",
		Args:              requireArguments(0),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *asJSON {
			return writeScenarioListJSON(cmd.OutOrStdout(), scenarios.LoadCatalogue())
		}
		_, err := lipgloss.Fprint(cmd.OutOrStdout(), formatScenarioList(scenarios.LoadCatalogue(), getTerminalWidth(cmd.OutOrStdout())))
		return err
	}
	return cmd
}

func writeScenarioListJSON(w io.Writer, files []*scenarios.File) error {
	type entry struct {
		Name     string   `json:"name"`
		Summary  string   `json:"summary"`
		Lesson   bool     `json:"lesson"`
		Variants []string `json:"variants"`
	}
	var entries []entry
	for _, file := range files {
		entries = append(entries, entry{file.Name, file.Summary, file.Lesson != nil, append([]string{}, file.VariantNames()...)})
	}
	return writeJSON(w, entries)
}

// formatScenarioList wraps the list to width columns. If width is 0, each scenario is one line.
func formatScenarioList(files []*scenarios.File, width int) string {
	indent := 0
	for _, file := range files {
		indent = max(indent, len(file.Name)+2)
	}
	bold, faint := lipgloss.NewStyle().Bold(true), lipgloss.NewStyle().Faint(true)
	var list strings.Builder
	for _, file := range files {
		description := file.Summary
		if len(file.Variants) > 0 {
			description += " " + faint.Render("(variants: "+strings.Join(file.VariantNames(), ", ")+")")
		}
		if width > 2*indent {
			description = strings.ReplaceAll(lipgloss.Wrap(description, width-indent-1, ""), "\n", "\n"+strings.Repeat(" ", indent))
		}
		fmt.Fprintf(&list, "%s%*s%s\n", bold.Render(file.Name), indent-len(file.Name), "", description)
	}
	return list.String()
}
