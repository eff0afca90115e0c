// Package view draws the dashboard's views and the panels that they share. It only reads the model.
package view

import "github.com/tpviz/tpviz/tui/canvas"

// View is one tab of the dashboard.
type View interface {
	Name() string
	Draw(canvas.Area, *RenderContext)
}

// NewAll returns new instances of all views, in tab order.
func NewAll() []View {
	return []View{
		&Cores{},
		Timeline{},
		&Topology{},
		&Steals{},
		Throttling{},
		&Workers{},
		&Pools{},
		&Schedule{},
	}
}

// Navigable is a view with selectable items that can be opened.
type Navigable interface {
	// MoveSelection moves the selection down by rows, or up if rows is negative.
	MoveSelection(r *RenderContext, rows int)
	// OpenHint returns the label of the Open action, or "" if it is unavailable.
	OpenHint(*RenderContext) string
	Open(*RenderContext)
	// Back undoes an Open, and reports whether there was one.
	Back(*RenderContext) bool
}

// KeyBinding is a key handler specific to one view.
type KeyBinding struct {
	Keys              []string // Bubble Tea key names
	Label, Hint, Help string
	Handler           func(keyIndex int)
}

// KeyBinder is a view with its own key bindings.
type KeyBinder interface{ KeyBindings() []KeyBinding }

// RowSelector is a view whose rows are RowTargets.
type RowSelector interface {
	Select(r *RenderContext, row int)
}
