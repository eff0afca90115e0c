package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"charm.land/fang/v2"
	"github.com/spf13/cobra"

	"github.com/tpviz/tpviz/internal/units"
)

// Exit codes.
const (
	exitSuccess      = 0
	exitFailure      = 1
	exitInvalidInput = 2
)

// inputError is an error caused by an invalid flag, argument or input file.
type inputError struct{ error }

func (e inputError) Unwrap() error { return e.error }

// newInputError wraps err so that the exit code is exitInvalidInput. It returns nil if err is nil.
func newInputError(err error) error {
	if err == nil {
		return nil
	}
	return inputError{err}
}

func newUsageError(cmd *cobra.Command, err error) error {
	return newInputError(fmt.Errorf("%w\nSee %s --help.", err, cmd.CommandPath())) //nolint:revive,staticcheck // ends with a sentence
}

// execute runs root, prints its error and returns the exit code. Errors bypass fang, which would reword
// them and first query the terminal's colours: that query stops a background job (SIGTTOU), and takes
// seconds on a terminal that does not reply.
func execute(ctx context.Context, root *cobra.Command) int {
	var failure error
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		failure = newUsageError(cmd, unwrapFlagError(err))
		return nil
	})
	captureErrors(root, &failure)
	fangErr := fang.Execute(ctx, root,
		fang.WithVersion(getVersion()),
		fang.WithColorSchemeFunc(fang.AnsiColorScheme),
		fang.WithErrorHandler(func(io.Writer, fang.Styles, error) {}))
	if fangErr != nil {
		failure = newInputError(fangErr)
	}
	if failure == nil {
		return exitSuccess
	}
	printWarning(root, failure.Error())
	if errors.As(failure, new(inputError)) {
		return exitInvalidInput
	}
	return exitFailure
}

// captureErrors makes cmd and its subcommands store their error in *failure instead of returning it.
func captureErrors(cmd *cobra.Command, failure *error) {
	for _, sub := range cmd.Commands() {
		captureErrors(sub, failure)
	}
	checkArgs, run := cmd.Args, cmd.RunE
	if run == nil {
		return
	}
	cmd.Args = cobra.ArbitraryArgs
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if checkArgs != nil {
			if err := checkArgs(cmd, args); err != nil {
				*failure = newUsageError(cmd, err)
				return nil
			}
		}
		*failure = run(cmd, args)
		return nil
	}
}

// printWarning prints message on stderr. It sanitizes each line, so message may contain untrusted text.
func printWarning(cmd *cobra.Command, message string) {
	lines := strings.Split(strings.TrimRight(message, "\n"), "\n")
	for i, line := range lines {
		lines[i] = units.SanitizeText(line)
	}
	cmd.PrintErrln("tpviz: " + strings.Join(lines, "\n  "))
}

// requireArguments accepts from requiredCount to len(names) arguments. Errors use the names.
func requireArguments(requiredCount int, names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		switch {
		case len(args) < requiredCount:
			return fmt.Errorf("%s is missing", names[len(args)])
		case len(args) > len(names):
			return fmt.Errorf("unexpected argument %q", args[len(names)])
		}
		return nil
	}
}
