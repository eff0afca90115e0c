// Package topscreen is the screen of tpviz top: the host's cgroups, from which the user selects a process.
package topscreen

import (
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/tpviz/tpviz/internal/top"
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/widget"
)

// firstRefreshDelay is three periods of a usual quota, so that rates appear soon after the start.
const firstRefreshDelay = 320 * time.Millisecond

// Screen is a terminal.Page. It quits when the user has selected a process.
type Screen struct {
	SelectedPID int // 0 if the user quit

	collect  func() *top.Snapshot
	refresh  time.Duration
	snapshot *top.Snapshot
	rows     []*top.Group // those that match filter

	cursor       int
	cursorPath   string // "" until the user moves, so that the cursor stays on the most throttled group
	scrollOffset int
	listRect     canvas.Rect
	filter       string
	isSearching  bool
	notice       string

	picker     *widget.Picker // nil unless a list of processes is open
	pickerPIDs []int
}

// New returns a screen that calls collect once, and then every refresh, outside the UI goroutine.
func New(collect func() *top.Snapshot, refresh time.Duration) *Screen {
	s := &Screen{collect: collect, refresh: refresh, snapshot: collect()}
	s.updateRows()
	return s
}

// Init implements terminal.Page.
func (s *Screen) Init() tea.Cmd { return s.collectAfter(min(firstRefreshDelay, s.refresh)) }

func (s *Screen) collectAfter(delay time.Duration) tea.Cmd {
	return tea.Tick(delay, func(time.Time) tea.Msg { return s.collect() })
}

// Update implements terminal.Page.
func (s *Screen) Update(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case *top.Snapshot:
		s.snapshot = msg
		s.updateRows()
		return s.collectAfter(s.refresh)
	case processesMsg:
		return s.handleProcesses(msg)
	}
	if s.picker != nil {
		return s.updatePicker(msg)
	}
	switch msg := msg.(type) {
	case tea.KeyPressMsg:
		return s.handleKey(msg)
	case tea.PasteMsg:
		s.editFilter(msg)
	case tea.MouseWheelMsg:
		s.moveCursor(s.cursor + widget.GetWheelDelta(msg))
	case tea.MouseClickMsg:
		if row := s.scrollOffset + msg.Y - s.listRect.Y; s.listRect.Contains(msg.X, msg.Y) && row < len(s.rows) {
			s.moveCursor(row)
		}
	}
	return nil
}

func (s *Screen) handleKey(msg tea.KeyPressMsg) tea.Cmd {
	s.notice = ""
	moves := map[string]int{"up": -1, "down": 1, "pgup": -s.listRect.H, "pgdown": s.listRect.H, "home": -len(s.rows), "end": len(s.rows)}
	switch key := msg.String(); {
	case moves[key] != 0:
		s.moveCursor(s.cursor + moves[key])
	case key == "enter":
		return s.listProcesses(true)
	case key == "esc" && s.isSearching:
		s.isSearching, s.filter = false, ""
		s.updateRows()
	case s.isSearching:
		s.editFilter(msg)
	case key == "/":
		s.isSearching = true
	case key == "p":
		return s.listProcesses(false)
	case key == "q", key == "Q", key == "esc":
		return tea.Quit
	}
	return nil
}

func (s *Screen) editFilter(msg tea.Msg) {
	if s.isSearching {
		s.filter, s.cursorPath = widget.EditText(s.filter, msg), ""
		s.updateRows()
	}
}

func (s *Screen) moveCursor(row int) {
	if len(s.rows) > 0 {
		s.cursor = min(max(row, 0), len(s.rows)-1)
		s.cursorPath = s.rows[s.cursor].Path
	}
}

// updateRows applies the filter, and keeps the cursor on its group or, if that is gone, on its row.
func (s *Screen) updateRows() {
	filter := strings.ToLower(s.filter)
	s.rows = s.rows[:0]
	for i := range s.snapshot.Groups {
		if g := &s.snapshot.Groups[i]; filter == "" || strings.Contains(strings.ToLower(g.Name+" "+g.Program+" "+g.Path), filter) {
			s.rows = append(s.rows, g)
		}
	}
	switch i := slices.IndexFunc(s.rows, func(g *top.Group) bool { return g.Path == s.cursorPath }); {
	case s.cursorPath == "" || len(s.rows) == 0:
		s.cursor = 0
	case i >= 0:
		s.cursor = i
	default:
		s.moveCursor(s.cursor)
	}
}
