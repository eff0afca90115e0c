package learn

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/tpviz/tpviz/internal/experiment/lesson"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
)

// startFirstCase starts the challenge on the case whose max-threads is too low.
func startFirstCase(t *testing.T) (*driver, *challengePage) {
	course, err := lesson.LoadBuiltIn()
	if err != nil {
		t.Fatal(err)
	}
	l := newCourseDriver(t, course, filepath.Join(t.TempDir(), "progress.json"), len(course.Lessons), openSimulation)
	l.pendingCases = course.Cases[:1]
	l.pressKeys(tea.KeyEnter)
	return l, l.page.(*challengePage)
}

func (l *driver) selectCause(cause string) {
	l.pressKeys('d', tea.KeyHome)
	for range slices.Index(l.options.Course.ListCauses(), cause) {
		l.pressKeys(tea.KeyDown)
	}
	l.pressKeys(tea.KeyEnter)
}

func (l *driver) raiseMaxThreads() {
	l.dashboard.Monitor().Send(sample.Command{Type: sample.Set, Setting: setting.MaxThreads, Value: 64})
}

func TestChallengeHidesTheCauseAndEndsWhenResolved(t *testing.T) {
	l, p := startFirstCase(t)
	for p.lastSnapshot == nil || p.lastSnapshot.At < 5*time.Second {
		l.runCommand(l.Update(<-l.messages))
	}
	screens := l.renderScreen(80, 24) + l.renderScreen(200, 50)
	l.pressKeys('f')
	screens += l.renderScreen(80, 24)
	for _, spoiler := range []string{"Starved", "tasks wait:", "why is work waiting", "is reached", p.Name} {
		if strings.Contains(screens, spoiler) {
			t.Errorf("the screen shows %q:\n%s", spoiler, screens)
		}
	}
	l.pressKeys(tea.KeyEscape, 'd', tea.KeyEnd, tea.KeyEnter)
	l.waitForScreen(p.Challenge.Hint)
	l.selectCause(p.Challenge.Cause)
	l.waitForScreen("right: " + p.Challenge.Cause)
	l.raiseMaxThreads()
	l.waitForScreen("You named it on try 2")
	if saved, _ := l.options.Progress.GetCase(p.Case); saved.GuessCount != 2 {
		t.Errorf("saved %+v, expected 2 guesses", saved)
	}
}

func TestChallengeRequiresDiagnosisAfterGoalIsMet(t *testing.T) {
	l, p := startFirstCase(t)
	l.waitForScreen("Workers")
	l.raiseMaxThreads()
	l.waitForScreen("name what was wrong")
	l.selectCause(p.Challenge.Cause)
	if _, ended := l.page.(*briefingPage); !ended { // without a new sample, as when paused or rewound
		t.Errorf("the round did not end after the correct diagnosis:\n%s", l.renderScreen(80, 24))
	}
}

func TestChallengeDealsEachUnresolvedCaseOnceAndThenRepeats(t *testing.T) {
	l := newDriver(t, Menu, openSimulation)
	var dealt []string
	for range l.options.Course.Cases {
		next := l.takeNextCase()
		if slices.Contains(dealt, next.Name) {
			t.Fatalf("%s was dealt again after %v", next.Name, dealt)
		}
		dealt, l.pendingCases = append(dealt, next.Name), nil // as after a restart
		if err := l.options.Progress.SaveCase(next, lesson.CaseProgress{GuessCount: 1}); err != nil {
			t.Fatal(err)
		}
	}
	if next := l.takeNextCase(); !slices.Contains(dealt, next.Name) {
		t.Errorf("dealt %q after every case was resolved", next.Name)
	}
}
