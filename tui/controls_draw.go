package tui

import (
	"github.com/tpviz/tpviz/tui/canvas"
	"github.com/tpviz/tpviz/tui/theme"
	"github.com/tpviz/tpviz/tui/view"
	"github.com/tpviz/tpviz/tui/widget"
)

func (d *Dashboard) formatControl(c control, selected bool) []widget.Span {
	name, value := widget.Label(" "+formatSettingName(c.name)+" "), widget.Value(c.value+" ")
	highlighted := c.name == d.options.Highlight.Control
	switch {
	case selected && highlighted:
		return []widget.Span{widget.Styled("‹"+formatSettingName(c.name)+" "+c.value+"›", theme.BadgeStyle(theme.Warn))}
	case selected:
		surface := canvas.AsBackground(theme.Surface)
		return []widget.Span{widget.Styled("‹"+formatSettingName(c.name)+" ", theme.Accent|surface), widget.Styled(c.value, theme.Strong|surface), widget.Styled("›", theme.Accent|surface)}
	case highlighted:
		name.Style = theme.Warn | canvas.Underline
	}
	return []widget.Span{name, value}
}

// getPoolName returns the name of the selected pool, or "" unless there are several and it has settings.
func (d *Dashboard) getPoolName() string {
	if pools := d.render.Sample.Pools; len(pools) > 1 && d.getSettings() != nil {
		return pools[d.render.PoolIndex].Name
	}
	return ""
}

// drawControlRow shows as many controls as fit around the selected one.
func (d *Dashboard) drawControlRow(row canvas.Area) {
	controls, selectedIndex := d.getSelectedControl()
	if name := d.getPoolName(); name != "" {
		widget.AppendSpans(&row, 0, widget.Styled(name+":", theme.Cool|canvas.Bold))
	}
	more := row.CutRight(1)
	// Scroll only as far as needed to show the selected control and the next one.
	first, width := min(selectedIndex+1, len(controls)-1)+1, 0
	for first > 0 {
		width += widget.MeasureSpans(d.formatControl(controls[first-1], false)...)
		if width >= row.W {
			break
		}
		first--
	}
	first = min(first, selectedIndex)
	if first > 0 {
		widget.AppendSpans(&row, 0, widget.Label("…"))
	}
	for i := first; i < len(controls); i++ {
		area := widget.AppendSpans(&row, 0, d.formatControl(controls[i], i == selectedIndex)...)
		if area.Empty() {
			more.DrawText(0, 0, "…", theme.Muted)
			return
		}
		d.render.AddHitRegion(area.Rect, view.Target{Kind: view.ControlTarget, Index: i})
	}
}

// drawControlList draws the controls as a sidebar panel.
func (d *Dashboard) drawControlList(box canvas.Area) {
	controls, selectedIndex := d.getSelectedControl()
	inside := widget.DrawBox(box, "settings", widget.Styled(d.getPoolName(), theme.Cool|canvas.Bold))
	first := widget.ClampScrollOffset(0, selectedIndex, inside.H, len(controls))
	if hidden := len(controls) - inside.H; hidden > 0 {
		widget.DrawFootnote(box, widget.Label("←→ "+view.FormatInteger(float64(hidden))+" more"))
	}
	for y := range min(inside.H, len(controls)) {
		i, row := first+y, inside.Row(y)
		c, name := controls[i], theme.Muted
		if c.name == d.options.Highlight.Control {
			name = theme.Warn | canvas.Bold | canvas.Underline
		} else if i == selectedIndex {
			name = theme.Accent
		}
		row.DrawText(2, 0, formatSettingName(c.name), name)
		if i == selectedIndex {
			row.Inset(1, 0).DrawRight(0, "‹ "+c.value+" ›", theme.Strong)
			widget.DrawSelection(row)
		} else {
			row.Inset(3, 0).DrawRight(0, c.value, theme.Bright)
		}
		d.render.AddHitRegion(row.Rect, view.Target{Kind: view.ControlTarget, Index: i})
	}
}

func (d *Dashboard) drawPrompt(row canvas.Area) {
	controls, selectedIndex := d.getSelectedControl()
	if len(controls) == 0 {
		return
	}
	c := controls[selectedIndex]
	widget.DrawSpans(row, 0, 0, widget.Styled(formatSettingName(c.name)+" = ", theme.Accent|canvas.Bold), widget.Value(d.controls.inputText),
		widget.Styled(" ", canvas.Reverse), widget.Label("  "+c.describeRange()))
}
