package tui

import (
	"cmp"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/tui/widget"
)

// picker is a dialog that calls onSelect with the index of the chosen item.
type picker struct {
	widget.Picker
	onSelect func(item int) tea.Cmd
}

func (p *picker) update(msg tea.Msg) (tea.Cmd, bool) {
	outcome := p.Update(msg)
	if outcome == widget.Chosen {
		return p.onSelect(p.Cursor), true
	}
	return nil, outcome == widget.Cancelled
}

func (d *Dashboard) newScenarioPicker() dialog {
	scenarios := d.options.Scenarios
	p := &picker{widget.Picker{Title: "scenario"}, func(i int) tea.Cmd { return d.Restart(scenarios[i].Name, "") }}
	for i, s := range scenarios {
		p.Items = append(p.Items, widget.Item{Name: s.Name, Detail: s.Summary})
		if s.Name == d.options.Scenario {
			p.Cursor = i
		}
	}
	return p
}

func (d *Dashboard) newVariantPicker() dialog {
	variants := d.listVariants()
	p := &picker{widget.Picker{Title: "variant", Cursor: max(slices.Index(variants, d.options.Variant), 0)},
		func(i int) tea.Cmd { return d.Restart(d.options.Scenario, variants[i]) }}
	for _, name := range variants {
		p.Items = append(p.Items, widget.Item{Name: cmp.Or(name, "plain")})
	}
	return p
}

func (d *Dashboard) newChoicePicker(c control) dialog {
	p := &picker{widget.Picker{Title: formatSettingName(c.name), Cursor: int(d.getSettings()[c.setting])}, adaptHandler(func(i int) { d.requestChange(c, float64(i)) })}
	for _, choice := range setting.Table[c.setting].Choices {
		p.Items = append(p.Items, widget.Item{Name: choice})
	}
	return p
}
