// Package cli is the command line: one file for each command, and the flags that they share.
package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/tpviz/tpviz/internal/source/subprocess"
	"github.com/tpviz/tpviz/tui/terminal"
)

// version is set by the linker in a release.
var version string

// Main runs the command in os.Args and returns its exit status.
func Main() int {
	terminal.RunIfWatchdog()
	subprocess.RunIfChild()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// The first signal cancels ctx, and a later one terminates the process. The handler stays for one
	// second, because timeout(1) and a closing terminal send their signal twice.
	context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, stop) })
	return execute(ctx, newRootCommand())
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "tpviz [SCENARIO]",
		Short: "See why work is waiting in a thread pool",
		Long: "tpviz runs a real thread pool, lets you disturb it, and names the cause of what you see.\n" +
			"SCENARIO is a built-in name (see tpviz list) or a .toml file.",
		Args: func(root *cobra.Command, args []string) error {
			if err := requireArguments(0, "SCENARIO")(root, args); err != nil {
				return suggestCommand(root, args[0], err)
			}
			return nil
		},
		SuggestionsMinimumDistance: 2,
	}
	root.SetGlobalNormalizationFunc(normalizeFlagName)
	root.PersistentFlags().Bool(asciiFlag, false, "draw with ASCII characters only")
	addThemeFlag(root)
	addDashboard(root)
	root.AddCommand(
		newSweepCommand(),
		newTopologyCommand(),
		newReplayCommand(),
		newExportCommand(),
		newCompareCommand(),
		newRunCommand(),
		newListCommand(),
		newLearnCommand(),
		newShowCommand(),
		newAttachCommand(),
		newTopCommand(),
	)
	return root
}

// suggestCommand appends to err the subcommand that most resembles word, if any.
func suggestCommand(root *cobra.Command, word string, err error) error {
	commands := root.SuggestionsFor(word)
	if _, parseErr := strconv.ParseUint(word, 10, 32); parseErr == nil {
		commands = []string{"attach " + word}
	}
	if len(commands) == 0 || strings.ContainsAny(word, `./\`) {
		return err
	}
	return fmt.Errorf("%w\nOr did you mean the command tpviz %s?", err, commands[0])
}

func getVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return cmp.Or(version, info.Main.Version)
	}
	return version
}
