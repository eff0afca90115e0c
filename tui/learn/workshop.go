// Package learn is the guided workshop. Each lesson has a question page, a measured run per variant and an answer
// page. A diagnosis challenge follows the lessons.
package learn

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/tpviz/tpviz/internal/experiment/lesson"
	"github.com/tpviz/tpviz/internal/monitor"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/tui"
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/terminal"
)

// Options configure a Workshop.
type Options struct {
	Host     lesson.Host
	Course   *lesson.Course
	Progress *lesson.Progress
	Refresh  time.Duration
	Seed     uint64 // seeds the order of the challenge's cases

	// Start is the index of the lesson to begin with, len(Course.Lessons) for the challenge, or Menu.
	Start int
}

// Menu starts the workshop on its menu.
const Menu = -1

// page is one screen of the workshop. It receives the keys that Workshop.Update does not handle.
type page interface {
	// handleKey reports whether it handled key. Unhandled keys go to the dashboard.
	handleKey(key string) (tea.Cmd, bool)
	draw(canvas.Area)
}

// Workshop is a terminal.Page.
type Workshop struct {
	options      Options
	lessons      []*lessonState // parallel to options.Course.Lessons
	pendingCases []lesson.Case  // in the order in which they will run
	random       *rand.Rand
	menu         *menuPage
	page         page
	dashboard    *tui.Dashboard // nil unless the page shows one
	closeErr     error
	saveErr      error // of the latest change to options.Progress
}

// New creates a workshop. The caller must call Close.
func New(options Options) *Workshop {
	w := &Workshop{options: options, random: rand.New(rand.NewPCG(options.Seed, 0))}
	for i, l := range options.Course.Lessons {
		w.lessons = append(w.lessons, newLessonState(i, l, options.Host))
	}
	w.menu = &menuPage{Workshop: w}
	w.menu.cursor = max(slices.IndexFunc(options.Course.Lessons, func(l *lesson.Lesson) bool { return !options.Progress.GetLesson(l).IsCompleted }), 0)
	w.page = w.menu
	return w
}

// Run shows the workshop until the learner quits.
func Run(ctx context.Context, options Options, terminalOptions terminal.Options) error {
	w := New(options)
	err := terminal.Show(ctx, w, terminalOptions)
	return errors.Join(err, w.Close())
}

// Close stops the current run and returns the errors of all dashboards and of saving the progress.
func (w *Workshop) Close() error {
	w.closeDashboard()
	if w.saveErr != nil {
		return errors.Join(w.closeErr, fmt.Errorf("save the progress: %w", w.saveErr))
	}
	return w.closeErr
}

// Init implements terminal.Page.
func (w *Workshop) Init() tea.Cmd {
	if w.options.Start != Menu {
		w.openEntry(w.options.Start)
	}
	return nil
}

// countEntries returns the number of lessons, plus one if the course has a challenge.
func (w *Workshop) countEntries() int { return len(w.lessons) + min(len(w.options.Course.Cases), 1) }

// openEntry shows the question of lesson index, the challenge after the last lesson, or the menu
// after the last entry.
func (w *Workshop) openEntry(index int) {
	w.menu.cursor = min(index, w.countEntries()-1)
	switch {
	case index >= w.countEntries():
		w.showPage(w.menu)
	case index == len(w.lessons):
		w.showPage(&briefingPage{Workshop: w})
	default:
		l := w.lessons[index]
		savedChoice := slices.Index(l.Choices, w.options.Progress.GetLesson(l.Lesson).Prediction)
		if l.prediction != noPrediction {
			savedChoice = l.prediction
		}
		w.showPage(&questionPage{Workshop: w, state: l, cursor: max(savedChoice, 0)})
	}
}

// showPage closes the dashboard and switches to p.
func (w *Workshop) showPage(p page) {
	w.closeDashboard()
	w.page = p
}

func (w *Workshop) closeDashboard() {
	if w.dashboard != nil {
		w.closeErr, w.dashboard = errors.Join(w.closeErr, w.dashboard.Close()), nil
	}
}

// showDashboardPage switches to p, with a new dashboard on the source that open returns.
func (w *Workshop) showDashboardPage(p page, options tui.Options, open func(variant string) (sample.Source, error)) tea.Cmd {
	w.closeDashboard()
	options.Embedded = true
	options.Open = func(_, variant string) (*monitor.Monitor, error) {
		source, err := open(variant)
		if err != nil {
			return nil, err
		}
		return monitor.Watch(source, monitor.Options{Refresh: w.options.Refresh}), nil
	}
	dashboard, err := tui.New(options)
	if err != nil {
		w.page = &failurePage{Workshop: w, err: err}
		return nil
	}
	w.page, w.dashboard = p, dashboard
	return dashboard.Init()
}

// Update implements terminal.Page.
func (w *Workshop) Update(msg tea.Msg) tea.Cmd {
	if key, isKey := msg.(tea.KeyPressMsg); isKey && (w.dashboard == nil || !w.dashboard.CapturesInput()) {
		switch key.String() {
		case "q", "Q":
			return tea.Quit
		case "m":
			w.showPage(w.menu)
			return nil
		}
		if cmd, handled := w.page.handleKey(key.String()); handled {
			return cmd
		}
	}
	if wheel, isWheel := msg.(tea.MouseWheelMsg); isWheel && w.dashboard == nil {
		cmd, _ := w.page.handleKey(map[tea.MouseButton]string{tea.MouseWheelUp: "up", tea.MouseWheelDown: "down"}[wheel.Button])
		return cmd
	}
	if w.dashboard == nil {
		return nil
	}
	cmd := w.dashboard.Update(msg)
	if challenge, ok := w.page.(*challengePage); ok {
		challenge.updateHealth()
	}
	return cmd
}

// Draw implements terminal.Page.
func (w *Workshop) Draw(a canvas.Area) { w.page.draw(a) }
