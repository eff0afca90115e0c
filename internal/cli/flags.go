package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/internal/units"
)

const (
	asciiFlag  = "ascii"
	stdoutName = "-"

	defaultRefresh = 100 * time.Millisecond
)

// isASCIIOnly reports whether the persistent flag --ascii is set.
func isASCIIOnly(cmd *cobra.Command) bool {
	ascii, _ := cmd.Flags().GetBool(asciiFlag)
	return ascii
}

// parsedFlag is a pflag.Value that calls parse. Errors from parse must name the flag.
type parsedFlag struct {
	typeName, text string
	parse          func(string) error
}

func (f *parsedFlag) Type() string   { return f.typeName }
func (f *parsedFlag) String() string { return f.text }

func (f *parsedFlag) Set(text string) error {
	f.text = text
	return newInputError(f.parse(text))
}

// unwrapFlagError removes pflag's prefix from a parsedFlag's error.
func unwrapFlagError(err error) error {
	if inputErr, ok := errors.AsType[inputError](err); ok {
		return inputErr
	}
	return err
}

// addParsedFlag adds --name. An error from parse must name the flag.
func addParsedFlag(cmd *cobra.Command, name, help string, parse func(text string) error) {
	cmd.Flags().Var(&parsedFlag{typeName: "value", parse: parse}, name, help)
}

// newOutputFlag returns the value of --name, an output path. It rejects "" and a leading "-", which
// usually come from an unset variable or a missing value.
func newOutputFlag(name string, path *string) pflag.Value {
	return &parsedFlag{typeName: "file", parse: func(text string) error {
		*path = text
		if text == "" || strings.HasPrefix(text, "-") && text != stdoutName {
			return fmt.Errorf("%s needs a file's name, not %q", name, text)
		}
		return nil
	}}
}

// addDurationFlag adds --name, a duration in [minimum, maximum]. Its default is the value of *d.
func addDurationFlag(cmd *cobra.Command, d *time.Duration, name, help string, minimum, maximum time.Duration) {
	flag := &parsedFlag{typeName: "duration", parse: func(text string) (err error) {
		*d, err = units.ParseDuration(text)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		if *d < minimum || *d > maximum {
			return fmt.Errorf("%s must be from %s to %s, not %s", name, minimum, maximum, text)
		}
		return nil
	}}
	if *d != 0 {
		flag.text = d.String()
	}
	cmd.Flags().Var(flag, name, help)
}

func addRefreshFlag(cmd *cobra.Command) *time.Duration {
	refresh := defaultRefresh
	addDurationFlag(cmd, &refresh, "refresh", "time between samples", 10*time.Millisecond, time.Minute)
	return &refresh
}

func addJSONFlag(cmd *cobra.Command) *bool { return cmd.Flags().Bool("json", false, "print JSON") }

// addSettingFlags adds a flag for each setting. Parsing stores their values in the returned map.
func addSettingFlags(cmd *cobra.Command) setting.Overrides {
	overrides := setting.Overrides{}
	for id := range setting.ID(setting.Count) {
		spec := &setting.Table[id]
		help := spec.Help
		if spec.Unit == setting.Choice {
			help += ": " + id.DescribeRange()
		}
		help += " (default: " + cmp.Or(spec.DefaultNote, id.Format(spec.Default)) + ")"
		addParsedFlag(cmd, spec.Name, help, func(text string) (err error) {
			overrides[id], err = id.Parse(text)
			return err
		})
		_ = cmd.RegisterFlagCompletionFunc(spec.Name, cobra.FixedCompletions(spec.Choices, cobra.ShellCompDirectiveNoFileComp))
	}
	return overrides
}

// normalizeFlagName accepts the same spellings for flags as for scenario keys.
func normalizeFlagName(_ *pflag.FlagSet, name string) pflag.NormalizedName {
	return pflag.NormalizedName(units.NormalizeKey(name))
}
