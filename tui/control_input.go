package tui

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/tui/widget"
)

func (d *Dashboard) startTyping() {
	controls, selectedIndex := d.getSelectedControl()
	switch {
	case len(controls) == 0:
	case !controls[selectedIndex].changeable:
		d.notice.show(d.getReadOnlyReason(), true)
	case controls[selectedIndex].kind == variantKind:
		d.dialog = d.newVariantPicker()
	case controls[selectedIndex].kind == settingKind && setting.Table[controls[selectedIndex].setting].Unit == setting.Choice:
		d.dialog = d.newChoicePicker(controls[selectedIndex])
	default:
		d.controls.selected, d.controls.typing, d.controls.inputText = controls[selectedIndex].name, true, ""
	}
}

func (d *Dashboard) handleValueInput(msg tea.Msg) tea.Cmd {
	key, _ := msg.(tea.KeyPressMsg)
	controls, selectedIndex := d.getSelectedControl()
	d.notice.text = ""
	switch {
	case key.Code == tea.KeyEscape, len(controls) == 0, key.Code == tea.KeyEnter && d.controls.inputText == "":
		d.controls.typing = false
	case key.Code == tea.KeyEnter:
		d.controls.typing = false
		if value, err := controls[selectedIndex].parseValue(d.controls.inputText); err != nil {
			d.notice.show(err.Error(), true)
		} else {
			d.requestChange(controls[selectedIndex], value)
		}
	default:
		d.controls.inputText = widget.EditText(d.controls.inputText, msg)
	}
	return nil
}

// describeRange returns the valid values of a control that is not the variant.
func (c control) describeRange() string {
	switch c.kind {
	case quotaKind:
		return "a number of CPUs above 0, such as 1.5"
	case permitsKind:
		return "a whole number from 1 to " + strconv.Itoa(sample.MaxPermits)
	default:
		return c.setting.DescribeRange()
	}
}

func (c control) parseValue(text string) (float64, error) {
	if c.kind == settingKind {
		value, err := c.setting.Parse(text)
		return float64(value), err
	}
	value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	isValid := err == nil && value > 0 && !math.IsInf(value, 0)
	if !isValid || c.kind == permitsKind && (value != math.Trunc(value) || value > sample.MaxPermits) {
		return 0, fmt.Errorf("%s must be %s, not %q", c.name, c.describeRange(), text)
	}
	return value, nil
}
