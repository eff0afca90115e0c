package cli

import (
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tpviz/tpviz/internal/export"
)

func newCompareCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "compare A B",
		Short:   "Set two recordings side by side: settings, metrics and findings",
		Example: "tpviz compare before.tpviz after.tpviz",
		Args:    requireArguments(2, "A", "B"),
	}
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error { return compareRecordings(cmd, paths, paths, *asJSON) }
	return cmd
}

// compareRecordings prints the comparison of the two recordings at paths, under labels.
func compareRecordings(cmd *cobra.Command, paths, labels []string, asJSON bool) error {
	var runs [2]export.Run
	for i, path := range paths {
		r, err := openRecording(cmd, path)
		if err != nil {
			return err
		}
		runs[i], err = export.ReadRun(cmd.Context(), labels[i], export.TimeRange{Log: &r.SampleLog})
		r.Close()
		if err != nil {
			return wrapDecodeError(path, err)
		}
	}
	comparison := export.Compare(runs[0], runs[1])
	if asJSON {
		return writeJSON(cmd.OutOrStdout(), comparison)
	}
	text := comparison.FormatText()
	if isASCIIOnly(cmd) {
		text = strings.NewReplacer("µ", "u", "·", "-", "→", "->").Replace(text)
	}
	_, err := io.WriteString(cmd.OutOrStdout(), text)
	return err
}
