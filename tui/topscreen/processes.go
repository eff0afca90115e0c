package topscreen

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sys/cpuclock"
	"github.com/tpviz/tpviz/internal/sys/proclist"
	"github.com/tpviz/tpviz/internal/units"
	"github.com/tpviz/tpviz/tui/widget"
)

// processesMsg lists the processes of a group, busiest first.
type processesMsg struct {
	groupName    string
	onlyServices bool
	processes    []proclist.Process
	cpusUsed     map[int]float64 // by PID
	err          error
}

// listProcesses lists the processes in the selected group and its descendants.
func (s *Screen) listProcesses(onlyServices bool) tea.Cmd {
	if len(s.rows) == 0 {
		return nil
	}
	g := s.rows[s.cursor]
	return func() tea.Msg {
		table, err := proclist.Read()
		msg := processesMsg{groupName: g.Name, onlyServices: onlyServices, processes: table.Select(g.SubtreePIDs), err: err}
		if onlyServices {
			msg.processes = table.FindServices(g.SubtreePIDs)
		}
		if !msg.isUnambiguous() {
			msg.cpusUsed = measureCPUsUsed(msg.processes)
			slices.SortStableFunc(msg.processes, func(a, b proclist.Process) int { return cmp.Compare(msg.cpusUsed[b.PID], msg.cpusUsed[a.PID]) })
		}
		return msg
	}
}

func (m processesMsg) isUnambiguous() bool { return m.onlyServices && len(m.processes) == 1 }

func measureCPUsUsed(processes []proclist.Process) map[int]float64 {
	const interval = 200 * time.Millisecond
	start, initial := time.Now(), map[int]sample.Nanos{}
	for _, p := range processes {
		initial[p.PID] = cpuclock.ReadProcess(p.PID)
	}
	time.Sleep(interval)
	elapsed, cpusUsed := time.Since(start), map[int]float64{}
	for pid, before := range initial {
		cpusUsed[pid] = metrics.Delta(before, cpuclock.ReadProcess(pid)) / float64(elapsed)
	}
	return cpusUsed
}

func (s *Screen) handleProcesses(msg processesMsg) tea.Cmd {
	switch {
	case msg.err != nil:
		s.notice = msg.err.Error()
	case len(msg.processes) == 0:
		s.notice = msg.groupName + " has no process that tpviz can see"
	case msg.isUnambiguous():
		s.SelectedPID = msg.processes[0].PID
		return tea.Quit
	default:
		s.picker, s.pickerPIDs = &widget.Picker{Title: "Attach to a process in " + msg.groupName}, nil
		for _, p := range msg.processes {
			s.pickerPIDs = append(s.pickerPIDs, p.PID)
			s.picker.Items = append(s.picker.Items, widget.Item{
				Name:   fmt.Sprintf("%7d %s", p.PID, p.Name),
				Detail: fmt.Sprintf("%4s CPU %4d thr  %s", units.FormatPercent(msg.cpusUsed[p.PID]), p.ThreadCount, p.CommandLine()),
			})
		}
	}
	return nil
}

func (s *Screen) updatePicker(msg tea.Msg) tea.Cmd {
	if key, ok := msg.(tea.KeyPressMsg); ok && key.String() == "q" && !s.picker.Searching() {
		return tea.Quit
	}
	switch s.picker.Update(msg) {
	case widget.Chosen:
		s.SelectedPID = s.pickerPIDs[s.picker.Cursor]
		return tea.Quit
	case widget.Cancelled:
		s.picker = nil
	case widget.Undecided:
	}
	return nil
}
