package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tpviz/tpviz/internal/experiment/fit"
	"github.com/tpviz/tpviz/internal/export"
	"github.com/tpviz/tpviz/internal/sys/outputfile"
)

var (
	exportFormats      = []string{"perfetto", "csv", "html", "scenario"}
	formatsByExtension = map[string]string{".json": "perfetto", ".csv": "csv", ".html": "html", ".htm": "html", ".toml": "scenario"}
)

const maxRecordingDuration = 10 * 365 * 24 * time.Hour

type exportFlags struct {
	format, table, output string
	from, to              time.Duration
	force                 bool
}

func newExportCommand() *cobra.Command {
	var f exportFlags
	cmd := &cobra.Command{
		Use:   "export FILE",
		Short: "Convert a recording to a Perfetto trace, CSV, an HTML report or a scenario",
		Example: "tpviz export run.tpviz --format html -o report.html\n" +
			"tpviz export run.tpviz --format perfetto --from 2s --to 5s -o trace.json\n" +
			"tpviz export run.tpviz --format csv --table workers\n" +
			"tpviz export service.tpviz --format scenario -o service.toml",
		Args: requireArguments(1, "FILE"),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	addChoiceFlag(cmd, &f.format, "format", "what to write, if the output's extension does not determine it", exportFormats)
	addChoiceFlag(cmd, &f.table, "table", "the rows of a CSV file", listTableNames())
	cmd.Flags().VarP(newOutputFlag("output", &f.output), "output", "o", "write to this file instead of stdout")
	cmd.Flags().BoolVar(&f.force, "force", false, "overwrite the output")
	addDurationFlag(cmd, &f.from, "from", "leave out what came before this time", 0, maxRecordingDuration)
	addDurationFlag(cmd, &f.to, "to", "leave out what came after this time", time.Microsecond, maxRecordingDuration)
	return cmd
}

func listTableNames() []string {
	var names []string
	for _, table := range export.Tables {
		names = append(names, table.Name)
	}
	return names
}

func addChoiceFlag(cmd *cobra.Command, choice *string, name, help string, choices []string) {
	list := strings.Join(choices, ", ")
	addParsedFlag(cmd, name, help+": "+list, func(text string) error {
		*choice = strings.ToLower(strings.TrimSpace(text))
		if !slices.Contains(choices, *choice) {
			return fmt.Errorf("%s must be one of %s, not %q", name, list, text)
		}
		return nil
	})
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}

func (f *exportFlags) run(cmd *cobra.Command, path string) error {
	if f.format == "" {
		f.format = formatsByExtension[strings.ToLower(filepath.Ext(f.output))]
	}
	switch {
	case f.format == "":
		return newUsageError(cmd, errors.New("choose a --format: "+strings.Join(exportFormats, ", ")))
	case f.table != "" && f.format != "csv":
		return newUsageError(cmd, errors.New("--table is only for --format csv"))
	case f.to != 0 && f.to <= f.from:
		return newUsageError(cmd, errors.New("--to must be after --from"))
	case f.isOutput(path):
		return newInputError(fmt.Errorf("the output is the recording itself, %s: choose another output", path))
	}
	r, err := openRecording(cmd, path)
	if err != nil {
		return err
	}
	defer r.Close()
	if r.End > 0 && (f.from > r.Newest || f.to != 0 && f.to < r.Oldest) {
		return newInputError(fmt.Errorf("%s runs from %v to %v, so there is nothing to convert", path, r.Oldest.Round(time.Millisecond), r.Newest.Round(time.Millisecond)))
	}
	if f.table == "schedule" && !r.HasSchedule() {
		return newInputError(fmt.Errorf("%s has no schedule: record it with --trace", path))
	}
	timeRange := export.TimeRange{Log: &r.SampleLog, From: f.from, To: f.to, Warning: describeTruncation(r)}
	if f.writesToStdout() {
		return wrapDecodeError(path, f.write(cmd.Context(), cmd.OutOrStdout(), timeRange))
	}
	file, err := outputfile.Create(f.output, f.force)
	if err != nil {
		return wrapCreateError(f.output, err)
	}
	err = cmp.Or(f.write(cmd.Context(), file, timeRange), cmd.Context().Err())
	if err == nil {
		err = file.Commit()
	}
	if errors.Is(err, context.Canceled) {
		err = fmt.Errorf("interrupted: the export to %s was not completed", f.output)
	}
	return wrapDecodeError(path, errors.Join(err, file.Close()))
}

func (f *exportFlags) writesToStdout() bool { return f.output == "" || f.output == stdoutName }

// isOutput reports whether the export would be written to the file at path.
func (f *exportFlags) isOutput(path string) bool {
	output, err := os.Stat(f.output)
	if f.writesToStdout() {
		output, err = os.Stdout.Stat()
	}
	return err == nil && isSameFile(output, path)
}

func (f *exportFlags) write(ctx context.Context, out io.Writer, timeRange export.TimeRange) error {
	switch f.format {
	case "perfetto":
		return export.WritePerfetto(ctx, out, timeRange)
	case "scenario":
		return fit.WriteScenario(ctx, out, timeRange.Log, timeRange.From, timeRange.To)
	case "csv":
		return export.WriteCSV(ctx, out, timeRange, export.Tables[max(slices.Index(listTableNames(), f.table), 0)])
	}
	return export.WriteHTML(ctx, out, timeRange)
}
