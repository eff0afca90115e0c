package learn

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/tpviz/tpviz/internal/experiment/lesson"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/source/sim"
	"github.com/tpviz/tpviz/scenarios"
	"github.com/tpviz/tpviz/topology"
	"github.com/tpviz/tpviz/tui/canvas"
)

// openSimulation runs a finite scenario unpaced, and an endless one at 10 times real time.
func openSimulation(r lesson.Request) (sample.Source, error) {
	topo := topology.Uniform(1, 2, 1)
	if r.File.Lesson != nil && r.File.Lesson.Needs == scenarios.NeedsSimulator {
		topo, _ = sim.LoadMachine(r.File.Machine)
	}
	s, err := r.File.Resolve(scenarios.Machine{Topology: topo}, scenarios.Overrides{Variant: r.Variant})
	if err != nil {
		return nil, err
	}
	source := sim.New(sim.Config{Scenario: s, Topology: topo, Endless: r.Endless, Paced: r.Endless})
	if r.Endless {
		err = source.Send(sample.Command{Type: sample.SetSpeed, Argument: 10})
	}
	return source, err
}

// driver replaces the Bubble Tea event loop of a workshop.
type driver struct {
	*Workshop
	t        *testing.T
	messages chan tea.Msg
}

func newDriver(t *testing.T, start int, open func(lesson.Request) (sample.Source, error)) *driver {
	course, err := lesson.LoadBuiltIn()
	if err != nil {
		t.Fatal(err)
	}
	return newCourseDriver(t, course, filepath.Join(t.TempDir(), "progress.json"), min(start, len(course.Lessons)), open)
}

func newCourseDriver(t *testing.T, course *lesson.Course, progressPath string, start int, open func(lesson.Request) (sample.Source, error)) *driver {
	progress, err := lesson.LoadProgress(progressPath, course)
	if err != nil {
		t.Fatal(err)
	}
	w := New(Options{Host: lesson.Host{Open: open, CPUs: 2, Linux: true}, Course: course, Progress: progress, Start: start})
	t.Cleanup(func() {
		if err := w.Close(); err != nil {
			t.Error(err)
		}
	})
	l := &driver{Workshop: w, t: t, messages: make(chan tea.Msg, 16)}
	l.runCommand(w.Init())
	return l
}

func (l *driver) runCommand(cmd tea.Cmd) {
	if cmd != nil {
		go func() { l.messages <- cmd() }()
	}
}

func (l *driver) pressKeys(keys ...rune) {
	for _, key := range keys {
		l.runCommand(l.Update(tea.KeyPressMsg{Code: key}))
	}
}

func (l *driver) renderScreen(width, height int) string {
	var c canvas.Canvas
	l.Draw(c.Reset(width, height))
	return c.String()
}

// waitForScreen returns the screen once it contains text, after also rendering it at extreme sizes.
func (l *driver) waitForScreen(text string) string {
	l.t.Helper()
	for {
		screen := l.renderScreen(80, 24)
		if strings.Contains(screen, text) {
			for _, size := range [][2]int{{0, 0}, {1, 1}, {7, 30}, {40, 5}, {200, 50}} {
				l.renderScreen(size[0], size[1])
			}
			return screen
		}
		select {
		case msg := <-l.messages:
			l.runCommand(l.Update(msg))
		case <-time.After(time.Minute):
			l.t.Fatalf("timed out waiting for %q; screen:\n%s", text, screen)
		}
	}
}

// completeLesson selects choice, runs every variant and returns the answer screen.
func (l *driver) completeLesson(p *lessonState, choice int) string {
	l.t.Helper()
	l.waitForScreen(p.Choices[len(p.Choices)-1])
	l.pressKeys('1'+rune(choice), tea.KeyEnter)
	for _, next := range p.File.VariantNames()[1:] {
		l.waitForScreen("Enter: run " + next + " ")
		l.pressKeys(tea.KeyEnter)
	}
	screen := l.waitForScreen("Enter: see why")
	for _, r := range p.collectResults() {
		if value := p.FormatMetric(p.Watch[0], r); !strings.Contains(screen, value) || value == "?" {
			l.t.Errorf("metric value %s is unknown or missing from the variant results:\n%s", value, screen)
		}
	}
	l.pressKeys(tea.KeyEnter)
	return l.waitForScreen("e explore")
}

func TestEveryLessonCompletesAndFits80x24(t *testing.T) {
	l := newDriver(t, Menu, openSimulation)
	l.waitForScreen(" 0  basics")
	l.pressKeys(tea.KeyEnter)
	for _, p := range l.lessons {
		question := l.renderScreen(80, 24)
		answer := l.completeLesson(p, p.Answer)
		largeAnswer := l.renderScreen(160, 48)
		l.renderScreen(80, 24)
		l.pressKeys(tea.KeyEnter)
		summary := l.waitForScreen("In your runtime")
		t.Logf("\n%s\n%s\n%s", question, answer, summary)
		claimStart, firstChart := p.Claim[:40], p.LookupMetric(p.Charts[0]).Label
		if strings.Contains(question, claimStart) || !strings.Contains(summary, claimStart) {
			t.Errorf("the claim must follow the prediction:\n%s\n%s", question, summary)
		}
		if !strings.Contains(summary, firstChart) || !strings.Contains(question, p.File.Variants[len(p.runs)-1].Summary) {
			t.Errorf("the first chart or the last variant is missing:\n%s\n%s", question, summary)
		}
		for _, expected := range []string{"You predicted it", claimStart, firstChart, p.Runtimes[4].Text} {
			if !strings.Contains(largeAnswer, expected) {
				t.Errorf("the page at 160x48 lacks %q:\n%s", expected, largeAnswer)
			}
		}
		if !strings.Contains(answer, "You predicted it") || !strings.Contains(answer, "SIMULATED") {
			t.Errorf("the answer page lacks the prediction result or the SIMULATED label:\n%s", answer)
		}
		for _, forbidden := range []string{"↓ more", "…", "{", "Your runs differ"} {
			if strings.Contains(question+answer+summary, forbidden) {
				t.Errorf("%s shows %q:\n%s\n%s\n%s", p.File.Name, forbidden, question, answer, summary)
			}
		}
		l.pressKeys(tea.KeyEnter)
	}
	l.waitForScreen("The challenge")
	l.pressKeys('m')
	l.waitForScreen(fmt.Sprintf("%[1]d of %[1]d done, %[1]d predicted", len(l.lessons)))
}

func TestUnexpectedResultsShowWarning(t *testing.T) {
	l := newDriver(t, 6, func(r lesson.Request) (sample.Source, error) {
		r.Variant = r.File.Variants[0].Name // every variant gives the same result
		return openSimulation(r)
	})
	p := l.lessons[6]
	if answer := l.completeLesson(p, p.Answer+1); !strings.Contains(answer, "Your runs differ") || !strings.Contains(answer, "You said") {
		t.Errorf("the answer page lacks the mismatch warning or the wrong prediction:\n%s", answer)
	}
	page := l.page.(*answerPage)
	for source, expected := range map[sample.Kind]string{sample.Sim: "simulated machine", sample.Live: "Other programs"} {
		for _, r := range page.results {
			r.Source = source
		}
		if warning := page.formatWarning(); !strings.Contains(warning, expected) {
			t.Errorf("%v: got %q, expected %q", source, warning, expected)
		}
	}
}

// stalledSource blocks after its first sample.
type stalledSource struct {
	sample.Source
	sampled bool
}

func (h *stalledSource) Next(ctx context.Context, interval time.Duration) (*sample.Sample, error) {
	if !h.sampled {
		h.sampled = true
		return h.Source.Next(ctx, interval)
	}
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestEnterDuringMeasurementOpensNoPrompt(t *testing.T) {
	l := newDriver(t, 3, func(r lesson.Request) (sample.Source, error) {
		source, err := openSimulation(r)
		return &stalledSource{Source: source}, err
	})
	l.pressKeys(tea.KeyEnter)
	l.waitForScreen("‹max threads")
	l.pressKeys(tea.KeyEnter)
	if l.dashboard.CapturesInput() {
		t.Errorf("a prompt is open:\n%s", l.renderScreen(80, 24))
	}
}

func TestRepeatedLessonKeepsPrediction(t *testing.T) {
	l := newDriver(t, 6, openSimulation)
	p := l.lessons[6]
	l.completeLesson(p, 2)
	l.pressKeys('r', tea.KeyEnter)
	if p.prediction != 2 {
		t.Errorf("prediction = %d, expected 2", p.prediction)
	}
}

func TestExploreModeRecordsNoResults(t *testing.T) {
	l := newDriver(t, 3, openSimulation)
	l.pressKeys('e', 'v')
	l.waitForScreen("Try: ")
	l.pressKeys('a')
	l.waitForScreen("variants that you have not run")
	if l.dashboard != nil || l.lessons[3].explained {
		t.Error("the load is still running, or the lesson counts as done")
	}
}

func TestOpenErrorFallsBackToSimulatorOnlyForQuotaLesson(t *testing.T) {
	onlySimulated := func(r lesson.Request) (sample.Source, error) {
		if !r.Simulated {
			return nil, errors.New("permission denied")
		}
		return openSimulation(r)
	}
	l := newDriver(t, 18, onlySimulated)
	l.completeLesson(l.lessons[18], 0)
	l.pressKeys('r')
	l.waitForScreen("This lesson is simulated: no CPU quota")

	l = newDriver(t, 1, onlySimulated)
	l.pressKeys(tea.KeyEnter)
	l.waitForScreen("permission denied")
}

func TestProgressSurvivesRestartAndKeepsFirstPrediction(t *testing.T) {
	course, err := lesson.LoadBuiltIn()
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "progress.json")
	l := newCourseDriver(t, course, path, 0, openSimulation)
	l.completeLesson(l.lessons[0], 0)
	l.pressKeys('r')
	l.completeLesson(l.lessons[0], l.lessons[0].Answer)

	l = newCourseDriver(t, course, path, Menu, openSimulation)
	l.waitForScreen(fmt.Sprintf("1 of %d done, 0 predicted", len(course.Lessons)))
	if l.menu.cursor != 1 {
		t.Errorf("the cursor is on entry %d, expected the first lesson that is not completed", l.menu.cursor)
	}
}

func TestSaveErrorIsShownAndLessonContinues(t *testing.T) {
	course, err := lesson.LoadBuiltIn()
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "progress.json")
	l := newCourseDriver(t, course, path, 0, openSimulation)
	if err := os.Mkdir(path, 0o755); err != nil {
		t.Fatal(err)
	}
	l.completeLesson(l.lessons[0], 0)
	l.pressKeys('m')
	l.waitForScreen("Progress is not saved")
	if l.Close() == nil {
		t.Error("Close returned no error")
	}
	l.saveErr = nil
}
