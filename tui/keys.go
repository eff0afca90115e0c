package tui

import (
	"slices"
	"strconv"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/tui/view"
)

// binding maps related keys to a handler. The help dialog and the key hints are generated from bindings.
type binding struct {
	group     string
	keys      []string // Bubble Tea key names
	label     string   // display name of the keys
	hint      string   // text in the hint row; if empty, only the help lists the binding
	help      string
	condition func() bool // reports whether the binding is enabled; nil means always
	handler   func(key int) tea.Cmd
}

func (b *binding) isEnabled() bool { return b.condition == nil || b.condition() }

const (
	injectionGroup  = "Inject"
	settingGroup    = "Change"
	navigationGroup = "View"
	playbackGroup   = "Time"

	shortSeekStep = 5 * time.Second
	longSeekStep  = time.Minute
	pageRowCount  = 10
)

// adaptHandler wraps a handler that returns no command. key is the index in binding.keys.
func adaptHandler(handler func(key int)) func(int) tea.Cmd {
	return func(key int) tea.Cmd {
		handler(key)
		return nil
	}
}

// adaptDirectionHandler wraps a handler that takes -1 for even key indexes and 1 for odd ones.
func adaptDirectionHandler(handler func(direction int)) func(int) tea.Cmd {
	return adaptHandler(func(key int) { handler(key%2*2 - 1) })
}

func (d *Dashboard) buildInjectionBindings() []binding {
	newBinding := func(key, hint, help string, injection sample.Injection) binding {
		return binding{injectionGroup, []string{key}, key, hint, help,
			func() bool { return d.snapshot.Info.Capabilities.Inject && !d.snapshot.Ended },
			adaptHandler(func(int) {
				d.Monitor().Send(sample.Command{Type: sample.Inject, Pool: d.render.PoolIndex, Injection: injection, CPU: d.render.SelectedCPUID()})
			})}
	}
	return []binding{
		newBinding("b", "block", "block a worker on this CPU", sample.InjectBlock),
		newBinding("B", "", "block one on every CPU", sample.InjectBlockAll),
		newBinding("c", "hog", "hog this CPU", sample.InjectHog),
		newBinding("u", "burst", "send a burst of tasks", sample.InjectBurst),
		newBinding("x", "crash", "kill a worker", sample.InjectCrash),
		newBinding("l", "", "block holding the lock", sample.InjectLock),
	}
}

func (d *Dashboard) buildSettingBindings() []binding {
	canRestart := func() bool { return d.options.Open != nil }
	return []binding{
		{settingGroup, []string{"left", "right"}, "←→", "setting", "select a setting",
			func() bool { return len(d.listControls()) > 0 }, adaptDirectionHandler(d.moveControlSelection)},
		{settingGroup, []string{"-", "+", "_", "="}, "+-", "change", "change it; Enter types it",
			d.canChange, func(key int) tea.Cmd { return d.stepControl(key%2*2 - 1) }},
		{settingGroup, []string{"p"}, "p", "pool", "select the next pool",
			func() bool { return d.render.FindNextPool() >= 0 }, adaptHandler(func(int) { d.render.SelectPool(d.render.FindNextPool()) })},
		{settingGroup, []string{"L"}, "L", "load", "chart the next load, or all",
			func() bool { return d.render.HasSeveralLoads() }, adaptHandler(func(int) { d.render.SelectNextLoad() })},
		{settingGroup, []string{"v"}, "v", "variant", "restart as the next variant",
			func() bool { return len(d.listVariants()) > 0 }, func(int) tea.Cmd { return d.cycleVariant(1) }},
		{settingGroup, []string{"s"}, "s", "scenario", "pick a scenario",
			func() bool { return canRestart() && len(d.options.Scenarios) > 1 }, adaptHandler(func(int) { d.dialog = d.newScenarioPicker() })},
		{settingGroup, []string{"r"}, "r", "", "restart",
			canRestart, func(int) tea.Cmd { return d.Restart(d.options.Scenario, d.options.Variant) }},
	}
}

func (d *Dashboard) buildNavigationBindings() []binding {
	var digits []string
	for i := range view.NewAll() {
		digits = append(digits, strconv.Itoa(i+1))
	}
	return []binding{
		{navigationGroup, digits, "1-" + digits[len(digits)-1], "", "show a view", nil, adaptHandler(d.showTab)},
		{navigationGroup, []string{"shift+tab", "tab"}, "Tab", "", "show the next view", nil,
			adaptDirectionHandler(func(delta int) { d.showTab((d.tabIndex + delta + len(d.views)) % len(d.views)) })},
		{navigationGroup, []string{"up", "down", "pgup", "pgdown"}, "↑↓", "select", "select a row", nil,
			adaptHandler(func(key int) { d.moveSelection([]int{-1, 1, -pageRowCount, pageRowCount}[key]) })},
		{navigationGroup, []string{"enter"}, "Enter", "", "expand or open it", nil, adaptHandler(func(int) { d.handleEnter() })},
		{navigationGroup, []string{"esc"}, "Esc", "", "go back", nil, adaptHandler(func(int) { d.handleEscape() })},
		{navigationGroup, []string{"f"}, "f", "findings", "findings, and why work waits", nil, adaptHandler(func(int) { d.dialog = d.newFindingsDialog() })},
		{navigationGroup, []string{"e"}, "e", "events", "the event log", nil, adaptHandler(func(int) { d.dialog = d.newEventsDialog() })},
		{navigationGroup, []string{"z"}, "z", "zoom", "zoom the charts out", nil, adaptHandler(func(int) { d.render.Zoom = (d.render.Zoom + 1) % view.ZoomLevelCount })},
		{navigationGroup, []string{"?"}, "?", "", "this help", nil, adaptHandler(func(int) { d.dialog = d.newHelpDialog() })},
		{navigationGroup, []string{"q", "Q"}, "q", "", "quit", func() bool { return !d.options.Embedded }, func(int) tea.Cmd { return tea.Quit }},
	}
}

func (d *Dashboard) buildPlaybackBindings() []binding {
	newSeekHandler := func(delta time.Duration) func(int) tea.Cmd {
		return adaptDirectionHandler(func(direction int) { d.Monitor().SeekBy(time.Duration(direction) * delta) })
	}
	return []binding{
		{playbackGroup, []string{"space"}, "Space", "pause", "pause or resume", nil, adaptHandler(func(int) { d.Monitor().TogglePause() })},
		{playbackGroup, []string{",", "."}, ", .", "step", "step back, forward", nil, adaptDirectionHandler(func(delta int) { d.Monitor().Step(delta) })},
		{playbackGroup, []string{"<", ">"}, "< >", "speed", "slower, faster",
			func() bool {
				return d.snapshot.Info.Capabilities.ControlClock || d.snapshot.Replay || d.snapshot.Rewound
			},
			adaptHandler(func(key int) { []func(){d.Monitor().DecreaseSpeed, d.Monitor().IncreaseSpeed}[key]() })},
		{playbackGroup, []string{"[", "]"}, "[ ]", "scrub", "back, forward 5 seconds", nil, newSeekHandler(shortSeekStep)},
		{playbackGroup, []string{"{", "}"}, "{ }", "", "back, forward a minute", nil, newSeekHandler(longSeekStep)},
		{playbackGroup, []string{"N", "n"}, "N n", "jump", "last, next finding or change", nil, adaptDirectionHandler(func(delta int) { d.Monitor().JumpToMark(delta) })},
		{playbackGroup, []string{"home"}, "Home", "", "go to the oldest sample", nil, adaptHandler(func(int) { d.Monitor().Seek(d.snapshot.Oldest) })},
		{playbackGroup, []string{"end"}, "End", "now", "go to the newest", nil, adaptHandler(func(int) { d.Monitor().SeekToLatest() })},
		{playbackGroup, []string{"w"}, "w", "save", "save the history to a file",
			func() bool { return !d.snapshot.Replay }, adaptHandler(func(int) { d.Monitor().Save("") })},
	}
}

// listActiveBindings returns the enabled bindings, those of the current view first.
func (d *Dashboard) listActiveBindings() []binding {
	active := make([]binding, 0, len(d.keyBindings)+2)
	if keyed, ok := d.views[d.tabIndex].(view.KeyBinder); ok {
		for _, k := range keyed.KeyBindings() {
			active = append(active, binding{d.views[d.tabIndex].Name(), k.Keys, k.Label, k.Hint, k.Help, nil, adaptHandler(k.Handler)})
		}
	}
	viewBindings := active
	for _, b := range d.keyBindings {
		isShadowed := slices.ContainsFunc(viewBindings, func(other binding) bool { return slices.Contains(other.keys, b.keys[0]) })
		if b.isEnabled() && !isShadowed {
			active = append(active, b)
		}
	}
	return active
}

func (d *Dashboard) handleKey(key string) tea.Cmd {
	d.notice.text = ""
	for _, b := range d.listActiveBindings() {
		if i := slices.Index(b.keys, key); i >= 0 {
			return b.handler(i)
		}
	}
	for _, b := range d.keyBindings {
		if slices.Contains(b.keys, key) && (b.group == injectionGroup || b.label == "+-") {
			d.notice.show(d.getReadOnlyReason(), true)
		}
	}
	return nil
}

func (d *Dashboard) getReadOnlyReason() string {
	switch {
	case d.snapshot.Replay:
		return "a recording cannot be changed"
	case d.snapshot.Ended:
		return "the run has ended"
	case d.render.HasTaskData():
		return "the program does not allow that from outside"
	}
	return "tpviz only watches another process: it cannot change it"
}
