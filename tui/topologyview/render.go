package topologyview

import (
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
	"github.com/tpviz/tpviz/tui/widget"
)

const preferredMaxHeight = 40

// Render returns the full topology and its description as printable text of at most width columns.
func (t *Tree) Render(width int, palette *canvas.Palette) string {
	width = min(width, max(24*t.CoreCount()+2, 60))
	var c canvas.Canvas
	summary := widget.Label(t.Summary())
	boxes := t.ComputePreferredHeight(width, preferredMaxHeight)
	page := c.Reset(width, min(len(t.Topology.Model), 1)+widget.DrawParagraph(c.Reset(width, 0), summary)+boxes+len(t.CacheDescriptions))
	if t.Topology.Model != "" {
		page.CutTop(1).DrawTruncated(0, 0, t.Topology.Model, theme.Strong)
	}
	widget.AppendParagraph(&page, summary)
	t.Layout(t.Root, width, boxes).Draw(page.CutTop(boxes), nil)
	for y, description := range t.CacheDescriptions {
		page.DrawTruncated(1, y, description, theme.Muted)
	}
	return c.Render(palette) + "\n"
}
