package cli

import (
	"encoding/json"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tpviz/tpviz/internal/analysis/report"
)

// printReport writes r on stdout.
func printReport(cmd *cobra.Command, r *report.Report, asJSON bool) error {
	if asJSON {
		return r.WriteJSON(cmd.OutOrStdout())
	}
	if !isASCIIOnly(cmd) {
		return r.WriteText(cmd.OutOrStdout())
	}
	var text strings.Builder
	_ = r.WriteText(&text) // a Builder never fails
	_, err := io.WriteString(cmd.OutOrStdout(), strings.ReplaceAll(text.String(), "µ", "u"))
	return err
}

func writeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
