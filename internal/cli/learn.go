package cli

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tpviz/tpviz/internal/experiment/lesson"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/units"
	"github.com/tpviz/tpviz/scenarios"
	"github.com/tpviz/tpviz/tui/learn"
	"github.com/tpviz/tpviz/tui/terminal"
)

const challengeName = "challenge"

func newLearnCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "learn [COURSE] [LESSON]",
		Short: "Take the guided workshop on thread pools",
		Long: "Each lesson asks for your prediction, runs the experiment and explains your results.\n" +
			"LESSON is a lesson's name or number, or challenge.\n" +
			"COURSE is a scenario file, or a directory of them, with your own lessons and challenges.",
		Example: "tpviz learn\ntpviz learn stealing --sim server\ntpviz learn --check\ntpviz learn --handout > handout.html\ntpviz learn ./my-course 2",
		Args:    requireArguments(0, "COURSE", "LESSON"),
	}
	var flags sourceFlags
	flags.register(cmd)
	addSeedFlag(cmd, &flags.Seed)
	refresh, asJSON := addRefreshFlag(cmd), addJSONFlag(cmd)
	check := cmd.Flags().Bool("check", false, "run the lessons without a screen, and check that each shows what it claims")
	handout := cmd.Flags().Bool("handout", false, "print the course as an HTML worksheet with its answers")
	exportProgress := cmd.Flags().Bool("export-progress", false, "print your predictions and results as CSV")
	progressPath := cmd.Flags().String("progress", "", "keep progress in this `file` (default: tpviz/progress.json in your configuration directory)")
	cmd.ValidArgsFunction = func(_ *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
		course, start, err := selectCourse(args)
		if err != nil || start != learn.Menu {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return listEntryNames(course), cobra.ShellCompDirectiveDefault
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		course, start, err := selectCourse(args)
		switch {
		case err != nil:
			return newInputError(err)
		case *check && *handout, *check && *exportProgress, *handout && *exportProgress:
			return newUsageError(cmd, errors.New("choose one of --check, --handout and --export-progress"))
		case !*check && *asJSON:
			return newUsageError(cmd, errors.New("--json goes with --check"))
		case *check:
			return checkCourse(cmd, flags.newLessonHost(cmd.Context()), narrowCourse(course, start), *asJSON)
		case *handout:
			return lesson.WriteHandout(cmd.OutOrStdout(), narrowCourse(course, start))
		case !*exportProgress && terminal.Check() != nil:
			return newInputError(errors.New("the workshop needs a terminal; `tpviz learn --check` runs its lessons without one"))
		}
		progress, err := loadProgress(*progressPath, course)
		if err != nil {
			return newInputError(fmt.Errorf("%w; --progress names another file", err))
		}
		if *exportProgress {
			return progress.WriteCSV(cmd.OutOrStdout(), narrowCourse(course, start))
		}
		flags.paced = true
		options := learn.Options{
			Host: flags.newLessonHost(cmd.Context()), Course: course, Progress: progress, Refresh: *refresh, Start: start, Seed: rand.Uint64(),
		}
		if flags.Seed != nil {
			options.Seed = *flags.Seed
		}
		return learn.Run(cmd.Context(), options, getTerminalOptions(cmd))
	}
	return cmd
}

func loadProgress(path string, course *lesson.Course) (*lesson.Progress, error) {
	if path != "" {
		return lesson.LoadProgress(path, course)
	}
	directory, err := os.UserConfigDir()
	if err != nil {
		return nil, fmt.Errorf("locate the progress file: %w", err)
	}
	return lesson.LoadProgress(filepath.Join(directory, "tpviz", "progress.json"), course)
}

// listEntryNames returns the names in the order of the workshop's menu.
func listEntryNames(course *lesson.Course) (names []string) {
	for _, l := range course.Lessons {
		names = append(names, units.NormalizeKey(l.File.Name))
	}
	if len(course.Cases) > 0 {
		names = append(names, challengeName)
	}
	return names
}

// selectCourse returns the course that args name, and the index of the entry to start on or learn.Menu.
// A single argument is an entry of the built-in course if it has one of that name or number.
func selectCourse(args []string) (*lesson.Course, int, error) {
	builtIn, err := lesson.LoadBuiltIn()
	if err != nil || len(args) == 0 {
		return builtIn, learn.Menu, err
	}
	if len(args) == 1 {
		start, err := findEntry(builtIn, args[0])
		_, statErr := os.Stat(args[0])
		isCourse := statErr == nil || strings.ContainsAny(args[0], `./\`) || slices.Contains(scenarios.ListNames(), units.NormalizeKey(args[0]))
		if err == nil || !isCourse {
			return builtIn, start, err
		}
	}
	course, err := lesson.LoadCourse(args[0])
	switch {
	case err != nil:
		return nil, 0, err
	case len(args) == 2:
		start, err := findEntry(course, args[1])
		return course, start, err
	case len(listEntryNames(course)) == 1:
		return course, 0, nil
	}
	return course, learn.Menu, nil
}

// findEntry returns the menu index of the entry with this name or number.
func findEntry(course *lesson.Course, argument string) (int, error) {
	name, names := units.NormalizeKey(argument), listEntryNames(course)
	if index := slices.Index(names, name); index >= 0 {
		return index, nil
	}
	number, err := strconv.Atoi(name)
	if err != nil || len(course.Lessons) == 0 {
		return 0, fmt.Errorf("there is no lesson %q; %s", argument, scenarios.SuggestName(name, names))
	}
	first, last := course.Lessons[0].Number, course.Lessons[len(course.Lessons)-1].Number
	if number < first || number > last {
		return 0, fmt.Errorf("the lessons are numbered from %d to %d, not %d", first, last, number)
	}
	return number - first, nil
}

// narrowCourse returns only the entry at menu index start, or the whole course for learn.Menu.
func narrowCourse(course *lesson.Course, start int) *lesson.Course {
	narrowed := *course
	if start == len(course.Lessons) {
		narrowed.Lessons = nil
	} else if start != learn.Menu {
		narrowed.Lessons, narrowed.Cases = course.Lessons[start:start+1], nil
	}
	return &narrowed
}

func (f sourceFlags) newLessonHost(ctx context.Context) lesson.Host {
	host := lesson.Host{CPUs: runtime.NumCPU(), Linux: runtime.GOOS == "linux", Simulated: f.isSimulated()}
	host.Open = func(r lesson.Request) (sample.Source, error) {
		runFlags := f
		runFlags.Variant = r.Variant
		if r.OwnMachine {
			runFlags.machine = r.File.Machine
		}
		if r.Simulated {
			return runFlags.openSimulation(r.File, runFlags.Overrides, r.Endless)
		}
		return runFlags.openSource(ctx, r.File, r.Endless)
	}
	return host
}
