package tui

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/tpviz/tpviz/internal/monitor"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
)

const (
	quotaControl   = "quota"
	variantControl = "variant"
)

// controlKind is the type of value that a control edits.
type controlKind uint8

const (
	settingKind controlKind = iota
	quotaKind
	permitsKind
	variantKind
)

// control is an editable value.
type control struct {
	kind              controlKind
	name, value, help string
	setting           setting.ID // for settingKind
	resourceIndex     int        // for permitsKind
	changeable        bool
}

// controlBar holds the selection and input state of the controls.
type controlBar struct {
	selected    string // a control's name
	focused     bool   // used more recently than the view, so it receives Enter
	typing      bool
	inputText   string
	lastRequest changeRequest

	cached     []control
	cachedView *monitor.View
	cachedPool int
}

// changeRequest is the last change sent to the source. Key repeat is faster than sampling, so the next step starts
// from value instead of the displayed value.
type changeRequest struct {
	name   string
	pool   int
	value  float64
	sentAt time.Time
}

func (d *Dashboard) getSettings() *setting.Values {
	if len(d.render.Sample.Pools) == 0 {
		return nil
	}
	return d.render.Sample.Pools[d.render.PoolIndex].Settings
}

// listControls returns the controls, cached per snapshot and selected pool.
func (d *Dashboard) listControls() []control {
	if bar := &d.controls; bar.cachedView != d.snapshot || bar.cachedPool != d.render.PoolIndex {
		bar.cached, bar.cachedView, bar.cachedPool = d.buildControls(), d.snapshot, d.render.PoolIndex
	}
	return d.controls.cached
}

func (d *Dashboard) buildControls() []control {
	controls := make([]control, 0, setting.Count+2)
	capabilities, running := d.snapshot.Info.Capabilities, !d.snapshot.Ended
	if len(d.listVariants()) > 0 {
		controls = append(controls, control{kind: variantKind, name: variantControl, value: cmp.Or(d.options.Variant, "plain"), changeable: true,
			help: "a variant of this scenario; changing it restarts"})
	}
	for i, resource := range d.render.Sample.Resources {
		if d.render.HasTaskData() {
			controls = append(controls, control{
				kind: permitsKind, name: resource.Name + ".permits", value: strconv.Itoa(int(resource.Permits)), resourceIndex: i,
				help: "most tasks that hold the resource at once", changeable: capabilities.Set && running,
			})
		}
	}
	if values := d.getSettings(); values != nil {
		for id := range setting.ID(setting.Count) {
			controls = append(controls, control{
				name: id.String(), value: id.FormatForDisplay(values[id]), help: setting.Table[id].Help, setting: id, changeable: capabilities.Set && running,
			})
		}
	}
	if quota := d.render.Sample.Quota; capabilities.SetQuota {
		c := control{kind: quotaKind, name: quotaControl, value: "none", changeable: running, help: "CPUs of time that the kernel allows in each period"}
		insertIndex := len(controls)
		if quota != nil {
			c.value = strconv.FormatFloat(quota.CPUs, 'g', 4, 64)
			insertIndex = slices.IndexFunc(controls, func(c control) bool { return c.name == setting.ActiveLimit.String() }) + 1
		}
		controls = slices.Insert(controls, insertIndex, c)
	}
	return controls
}

// getSelectedControl returns the controls and the index of the selected one.
func (d *Dashboard) getSelectedControl() ([]control, int) {
	controls, name := d.listControls(), cmp.Or(d.controls.selected, setting.MaxThreads.String())
	return controls, max(slices.IndexFunc(controls, func(c control) bool { return c.name == name }), 0)
}

func (d *Dashboard) canChange() bool {
	controls, selectedIndex := d.getSelectedControl()
	return len(controls) > 0 && controls[selectedIndex].changeable
}

func (d *Dashboard) moveControlSelection(delta int) {
	controls, selectedIndex := d.getSelectedControl()
	c := controls[(selectedIndex+delta+len(controls))%len(controls)]
	d.controls.selected, d.controls.focused = c.name, true
	d.notice.show(formatSettingName(c.name)+": "+c.help, false)
}

func formatSettingName(name string) string { return strings.ReplaceAll(name, "-", " ") }

func (d *Dashboard) cycleVariant(delta int) tea.Cmd {
	variants := d.listVariants()
	return d.Restart(d.options.Scenario, variants[(slices.Index(variants, d.options.Variant)+delta+len(variants))%len(variants)])
}

func (d *Dashboard) stepControl(direction int) tea.Cmd {
	controls, selectedIndex := d.getSelectedControl()
	c := controls[selectedIndex]
	d.controls.focused = true
	getBaseValue := func(displayed float64) float64 {
		if lastRequest := d.controls.lastRequest; lastRequest.name == c.name && lastRequest.pool == d.render.PoolIndex && time.Since(lastRequest.sentAt) < time.Second {
			return lastRequest.value
		}
		return displayed
	}
	switch c.kind {
	case variantKind:
		return d.cycleVariant(direction)
	case permitsKind:
		permits := setting.Value(getBaseValue(float64(d.render.Sample.Resources[c.resourceIndex].Permits)))
		d.requestChange(c, float64(stepValue(threadSteps, permits, direction, 1, max(permits, slices.Max(threadSteps)))))
	case quotaKind:
		cpus := float64(d.render.Model.Machine.AllowedCPUCount)
		if quota := d.render.Sample.Quota; quota != nil {
			cpus = quota.CPUs
		}
		d.requestChange(c, stepQuota(getBaseValue(cpus), direction))
	case settingKind:
		previous := setting.Value(getBaseValue(float64(d.getSettings()[c.setting])))
		if next := stepSetting(c.setting, previous, direction); next != previous {
			d.requestChange(c, float64(next))
		} else {
			d.notice.show(c.name+" must be "+c.setting.DescribeRange(), true)
		}
	}
	return nil
}

func (d *Dashboard) requestChange(c control, value float64) {
	d.controls.lastRequest = changeRequest{c.name, d.render.PoolIndex, value, time.Now()}
	command := sample.Command{Type: sample.Set, Pool: d.render.PoolIndex, Setting: c.setting, Value: setting.Value(value)}
	switch c.kind {
	case quotaKind:
		command = sample.Command{Type: sample.SetQuota, Argument: value}
	case permitsKind:
		command = sample.Command{Type: sample.SetPermits, Resource: c.resourceIndex, Value: setting.Value(value)}
	case settingKind, variantKind:
	}
	d.Monitor().Send(command)
}
