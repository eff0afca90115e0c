package widget

import (
	"strconv"
	"strings"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"

	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
)

const maxInputBytes = 64

// EditText applies a key press or paste to text. It ignores input that would exceed maxInputBytes.
func EditText(text string, msg tea.Msg) string {
	var added string
	switch msg := msg.(type) {
	case tea.PasteMsg:
		added = strings.TrimSpace(msg.Content)
	case tea.KeyPressMsg:
		switch msg.String() {
		case "backspace", "ctrl+h":
			_, size := utf8.DecodeLastRuneInString(text)
			return text[:len(text)-size]
		case "ctrl+u":
			return ""
		}
		added = msg.Text
	}
	if len(text)+len(added) > maxInputBytes {
		return text
	}
	return text + added
}

// Item is one choice of a picker.
type Item struct {
	Name   string
	Detail string
}

// Outcome is the result of Picker.Update.
type Outcome uint8

// The values of Outcome.
const (
	Undecided Outcome = iota
	Chosen
	Cancelled
)

// Picker is a selection list. After "/", typed text filters it.
type Picker struct {
	Title  string
	Items  []Item
	Cursor int // index of the selected item

	searching    bool
	filter       string
	scrollOffset int
	listRect     canvas.Rect
}

// Searching reports whether keys edit the filter.
func (p *Picker) Searching() bool { return p.searching }

func (p *Picker) filterItems() (matches []int, cursorIndex int) {
	filter := strings.ToLower(p.filter)
	for i, item := range p.Items {
		if filter == "" || strings.Contains(strings.ToLower(item.Name+" "+item.Detail), filter) {
			if i == p.Cursor {
				cursorIndex = len(matches)
			}
			matches = append(matches, i)
		}
	}
	return matches, cursorIndex
}

// Update handles key and mouse messages. If it returns Chosen, Cursor is the chosen index.
func (p *Picker) Update(msg tea.Msg) Outcome {
	matches, cursorIndex := p.filterItems()
	outcome := Undecided
	switch msg := msg.(type) {
	case tea.MouseWheelMsg:
		cursorIndex += GetWheelDelta(msg)
	case tea.MouseClickMsg:
		if row := p.scrollOffset + msg.Y - p.listRect.Y; p.listRect.Contains(msg.X, msg.Y) && row < len(matches) {
			if row == cursorIndex {
				outcome = Chosen
			}
			cursorIndex = row
		}
	case tea.KeyPressMsg:
		moves := map[string]int{"up": -1, "down": 1, "pgup": -p.listRect.H, "pgdown": p.listRect.H, "home": -len(matches), "end": len(matches)}
		switch key := msg.String(); {
		case moves[key] != 0:
			cursorIndex += moves[key]
		case key == "enter":
			outcome = Chosen
		case key == "esc" && p.searching:
			p.searching, p.filter = false, ""
		case key == "esc", key == "q" && !p.searching:
			return Cancelled
		case key == "/" && !p.searching:
			p.searching = true
		case p.searching:
			p.filter = EditText(p.filter, msg)
			matches, cursorIndex = p.filterItems()
		}
	}
	if len(matches) == 0 {
		return Undecided
	}
	p.Cursor = matches[min(max(cursorIndex, 0), len(matches)-1)]
	return outcome
}

// GetWheelDelta returns 1 for wheel down, -1 for wheel up, and otherwise 0.
func GetWheelDelta(msg tea.MouseWheelMsg) int {
	return map[tea.MouseButton]int{tea.MouseWheelUp: -1, tea.MouseWheelDown: 1}[msg.Button]
}

// Draw draws the picker as a dialog over a.
func (p *Picker) Draw(a canvas.Area) {
	const frameHeight = 6 // the borders, the search line and the selected item's detail
	width, height, nameWidth := 56, len(p.Items)+3, 0
	for _, item := range p.Items {
		nameWidth = min(max(nameWidth, canvas.Width(item.Name)), a.W/2)
		if item.Detail != "" {
			width, height = 120, len(p.Items)+frameHeight
		}
	}
	inside := DrawDialog(a, min(a.W, width), min(height, a.H), p.Title, "↑↓ select · Enter choose · / search · Esc back")
	matches, cursorIndex := p.filterItems()
	search := inside.CutTop(1)
	if p.searching {
		DrawSpans(search, 2, 0, Label("search "), Value(p.filter), Span{" ", canvas.Reverse}, Label("  "+strconv.Itoa(len(matches))+" found"))
	}
	if height == len(p.Items)+frameHeight && inside.H >= min(frameHeight, len(p.Items)+3) {
		detail := inside.CutBottom(3)
		if len(matches) > 0 {
			detail.CutTop(1).Fill('─', theme.Faint)
			DrawParagraph(detail, Span{Text: p.Items[matches[cursorIndex]].Detail})
		}
	}
	p.scrollOffset, p.listRect = ClampScrollOffset(p.scrollOffset, cursorIndex, inside.H, len(matches)), inside.Rect
	for y := range min(inside.H, len(matches)-p.scrollOffset) {
		item, row := p.Items[matches[p.scrollOffset+y]], inside.Row(y)
		row.Sub(2, 0, nameWidth, 1).DrawTruncated(0, 0, item.Name, theme.Strong)
		row.DrawTruncated(nameWidth+4, 0, item.Detail, theme.Muted)
		if p.scrollOffset+y == cursorIndex {
			DrawSelection(row)
		}
	}
}
