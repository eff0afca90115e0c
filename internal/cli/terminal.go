package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tpviz/tpviz/tui/terminal"
)

const themeFlag = "theme"

// addThemeFlag adds --theme to every command.
func addThemeFlag(root *cobra.Command) {
	themes := []string{"auto", "dark", "light"}
	root.PersistentFlags().Var(&parsedFlag{typeName: "name", text: themes[0], parse: func(text string) error {
		if slices.Contains(themes, strings.ToLower(text)) {
			return nil
		}
		return fmt.Errorf("%s must be auto, dark or light, not %q", themeFlag, text)
	}}, themeFlag, "the terminal's background: auto, dark or light")
	_ = root.RegisterFlagCompletionFunc(themeFlag, cobra.FixedCompletions(themes, cobra.ShellCompDirectiveNoFileComp))
}

// getTerminalOptions returns the values of --ascii and --theme.
func getTerminalOptions(cmd *cobra.Command) terminal.Options {
	return terminal.Options{ASCII: isASCIIOnly(cmd), Theme: strings.ToLower(cmd.Flag(themeFlag).Value.String())}
}
