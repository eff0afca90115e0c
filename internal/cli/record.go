package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/tpviz/tpviz/internal/experiment/fit"
	"github.com/tpviz/tpviz/internal/recording"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/units"
	"github.com/tpviz/tpviz/scenarios"
)

// recordFlags are --record, --force and --trace.
type recordFlags struct {
	cmd    *cobra.Command
	path   string
	force  bool
	trace  bool
	opened bool
}

func (f *recordFlags) register(cmd *cobra.Command) {
	f.cmd = cmd
	cmd.Flags().Var(newOutputFlag("record", &f.path), "record", "record to this file, for tpviz replay")
	cmd.Flags().BoolVar(&f.force, "force", false, "let --record overwrite a file")
	cmd.Flags().BoolVar(&f.trace, "trace", false, "trace every thread switch from the start; with --record, store them")
}

// checkWithoutScreen rejects a trace that nothing would show or store.
func (f *recordFlags) checkWithoutScreen() error {
	if f.trace && f.path == "" {
		return newUsageError(f.cmd, errors.New("without a screen, --trace needs --record FILE"))
	}
	return nil
}

// createRecorder starts a recording, or returns nil without --record. A recording holds one source, so
// each later call, as after a restart, uses the next unused path: FILE-2, FILE-3. A device or a pipe has
// no such siblings: a character device is reopened, and a pipe gets only the first source.
func (f *recordFlags) createRecorder(info sample.Info) (*recording.Writer, error) {
	if f.path == "" {
		return nil, nil
	}
	if f.path == stdoutName {
		return nil, newInputError(errors.New("a recording cannot go to stdout: give --record a file's name"))
	}
	path, overwrite := f.path, f.force
	existing, statErr := os.Stat(path)
	switch {
	case !f.opened:
		if err := f.checkNotInput(info.Machine); err != nil {
			return nil, err
		}
	case statErr != nil || existing.Mode().IsRegular():
		path, overwrite = recording.FindUnusedPath(path), false
	case existing.Mode()&os.ModeCharDevice == 0:
		return nil, nil
	}
	w, err := recording.Create(path, info, overwrite)
	if err == nil {
		f.opened, w.StoresSchedule = true, f.trace
	}
	return w, wrapCreateError(path, err)
}

// checkNotInput returns an error if the output is the scenario file or a file of the simulated machine.
func (f *recordFlags) checkNotInput(machine string) error {
	output, err := os.Stat(f.path)
	if err != nil {
		return nil // a new file
	}
	inputs := slices.DeleteFunc(slices.Clone(f.cmd.Flags().Args()), isBuiltInScenario)
	for _, input := range append(inputs, listMachineFiles(machine)...) {
		if isSameFile(output, input) {
			return newInputError(fmt.Errorf("--record %s would overwrite the input file %s: choose another output", f.path, input))
		}
	}
	return nil
}

func isBuiltInScenario(name string) bool {
	return slices.Contains(scenarios.ListNames(), units.NormalizeKey(name))
}

// openRecording opens the recording at path, and prints a warning if it is incomplete.
func openRecording(cmd *cobra.Command, path string) (*recording.Reader, error) {
	r, err := recording.Open(path)
	if err != nil {
		return nil, newInputError(err)
	}
	if text := describeTruncation(r); text != "" {
		printWarning(cmd, path+": "+text)
	}
	return r, nil
}

func isRecording(path string) bool {
	r, err := recording.Open(path)
	if err != nil {
		return errors.Is(err, recording.ErrCorrupt) || errors.Is(err, recording.ErrNewerFormat)
	}
	defer r.Close()
	return r.End > 0
}

func describeTruncation(r *recording.Reader) string {
	switch {
	case r.End == 0 && r.Truncated:
		return "the recording is empty: it was cut before its first sample"
	case r.End == 0 && r.Failure == "":
		return "the recording ended before its first sample"
	case r.Truncated:
		return fmt.Sprintf("the recording was cut, or is still being written; it holds everything up to %v", r.Newest.Round(time.Millisecond))
	case r.Failure != "":
		return "the recording ends because its source failed: " + r.Failure
	}
	return ""
}

// wrapDecodeError converts a decoding error of the recording at path to an input error.
func wrapDecodeError(path string, err error) error {
	if errors.Is(err, recording.ErrCorrupt) || errors.Is(err, recording.ErrNewerFormat) || errors.Is(err, fit.ErrInsufficientEvidence) {
		return newInputError(fmt.Errorf("%s: %w", path, err))
	}
	return err
}
