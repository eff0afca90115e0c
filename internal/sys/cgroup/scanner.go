package cgroup

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
)

// idleRescanInterval is the number of scans after which an idle group is read in full again.
// In between, only its CPU usage is read.
const idleRescanInterval = 16

// Status is the state of one cgroup. Its counters cover the group's lifetime.
type Status struct {
	Limit // Quota is not positive if the group has none
	Counters
	Pressure sample.Nanos
	ReadTime time.Time

	// UsedIsLowerBound means that the kernel does not count the group's usage, so Used is the sum
	// of its processes' clocks since the first scan, and misses short-lived processes.
	UsedIsLowerBound bool
	Unreadable       bool
	PIDs             []int // the direct members; never modified
	SubtreePIDs      []int // sorted; includes PIDs
}

// Scanner reads every cgroup in the cpu controller's hierarchy. It is not safe for concurrent use.
type Scanner struct {
	tree       *Tree
	controller string
	version    int
	root       *scannedGroup
	detector   *changeDetector
	scanCount  int
	groupCount int
}

type scannedGroup struct {
	Status
	children  []*scannedGroup
	clocks    processClocks
	phase     int  // spreads the rescans of idle groups over the scans
	wasActive bool // at the previous scan
}

// NewScanner returns a Scanner for the visible part of the cpu controller's hierarchy.
func (t *Tree) NewScanner() (*Scanner, error) {
	controller, version := t.readMembership(Self).getCPUHierarchy()
	s := &Scanner{tree: t, controller: controller, version: version, detector: newChangeDetector(t.root)}
	for _, m := range t.mounts {
		if slices.Contains(m.controllers, controller) && (s.root == nil || len(m.rootGroup) <= len(s.root.Group)) {
			s.root = s.newGroup(m.rootGroup, m.directory)
		}
	}
	if s.root == nil {
		return nil, errors.New("no cgroup hierarchy with the cpu controller is mounted; this needs Linux, and /sys/fs/cgroup")
	}
	return s, nil
}

func (s *Scanner) newGroup(group, directory string) *scannedGroup {
	s.groupCount++
	g := &scannedGroup{phase: s.groupCount % idleRescanInterval}
	g.Limit = Limit{Group: group, Version: s.version, directory: directory, tree: s.tree}
	return g
}

// Scan appends the status of every group to statuses, children before their parent.
func (s *Scanner) Scan(statuses []Status) []Status {
	s.scanCount++
	statuses, _ = s.scanGroup(s.root, statuses)
	s.detector.endScan()
	return statuses
}

// scanGroup appends g's subtree, and reports whether g still exists.
func (s *Scanner) scanGroup(g *scannedGroup, statuses []Status) ([]Status, bool) {
	isFirstScan := g.ReadTime.IsZero()
	if isFirstScan {
		s.findAccountingDirectories(g)
	}
	isActive := s.hasChanged(g) || isFirstScan
	// The last throttled period is counted after the usage has stopped rising.
	isDue := isActive || g.wasActive || s.scanCount%idleRescanInterval == g.phase
	g.wasActive, g.ReadTime = isActive, time.Now()
	if isDue && !s.readGroup(g) {
		return statuses, false
	}
	g.SubtreePIDs = g.PIDs
	if len(g.children) > 0 {
		pids := slices.Clone(g.PIDs)
		g.children = slices.DeleteFunc(g.children, func(child *scannedGroup) bool {
			var exists bool
			statuses, exists = s.scanGroup(child, statuses)
			if exists {
				pids = append(pids, child.SubtreePIDs...)
			}
			return !exists
		})
		slices.Sort(pids)
		g.SubtreePIDs = slices.Compact(pids)
	}
	if isDue && g.UsedIsLowerBound {
		g.clocks.setProcesses(g.SubtreePIDs)
		g.Used = g.readClocks()
	}
	return append(statuses, g.Status), true
}

// hasChanged reads one file to tell whether g has used CPU time since it was last read in full.
func (s *Scanner) hasChanged(g *scannedGroup) bool {
	switch {
	case g.cpuacctDirectory != "":
		return s.detector.hasChanged(g.cpuacctDirectory + "/cpuacct.usage")
	case g.unifiedDirectory != "":
		return s.detector.hasChanged(g.unifiedDirectory + "/cpu.stat")
	case len(g.children) > 0:
		return true
	case g.Quota > 0:
		return s.detector.hasChanged(g.directory+"/cpu.stat") || g.readClocks() != g.Used
	}
	return g.readClocks() != g.Used || !slices.Equal(s.tree.readProcesses(g.directory), g.PIDs)
}

func (g *scannedGroup) readClocks() sample.Nanos {
	if len(g.SubtreePIDs) == 0 {
		return g.clocks.total
	}
	return g.clocks.readTotal()
}

// findAccountingDirectories looks for g in the hierarchies that count CPU usage and pressure.
func (s *Scanner) findAccountingDirectories(g *scannedGroup) {
	t := s.tree
	if g.cpuacctDirectory == "" && s.version == 1 {
		g.cpuacctDirectory = t.findExistingDirectory("cpuacct", g.Group)
	}
	if g.unifiedDirectory == "" && (s.version == 2 || g.Group != "/") { // see readLimits
		g.unifiedDirectory = t.findExistingDirectory(unified, g.Group)
	}
}

// readGroup reads all the files of g, and reports whether it still exists.
func (s *Scanner) readGroup(g *scannedGroup) bool {
	t := s.tree
	if g.UsedIsLowerBound { // a runtime can create those directories later
		s.findAccountingDirectories(g)
	}
	g.Counters = t.ReadCounters(g.Limit)
	g.Unreadable = g.Periods == sample.Unknown && g.Used == sample.Unknown
	if g.Periods == sample.Unknown && (s.version == 1 || g.Used == sample.Unknown) && t.findExistingDirectory(s.controller, g.Group) == "" {
		return false
	}
	g.UsedIsLowerBound = g.Used == sample.Unknown && !g.Unreadable
	t.readLimit(&g.Limit)
	g.Pressure, g.PIDs = t.readPressure(g.Limit), t.readProcesses(g.directory)

	known := make(map[string]*scannedGroup, len(g.children))
	for _, child := range g.children {
		known[path.Base(child.directory)] = child
	}
	g.children = nil
	for _, name := range t.listSubdirectories(g.directory) {
		child := known[name]
		if child == nil {
			child = s.newGroup(path.Join(g.Group, name), path.Join(g.directory, name))
		}
		g.children = append(g.children, child)
	}
	return true
}

// findExistingDirectory is findDirectory, but returns "" if the directory is known not to exist.
func (t *Tree) findExistingDirectory(controller, group string) string {
	directory := t.findDirectory(controller, group)
	if directory == "" {
		return ""
	}
	if _, err := fs.Stat(t.root, strings.TrimPrefix(directory, "/")); errors.Is(err, fs.ErrNotExist) {
		return ""
	}
	return directory
}

// readProcesses returns the sorted PIDs of the processes that have a thread in directory.
func (t *Tree) readProcesses(directory string) []int {
	text, err := fs.ReadFile(t.root, strings.TrimPrefix(directory, "/")+"/cgroup.procs")
	pids := parsePIDs(string(text))
	if errors.Is(err, errors.ErrUnsupported) { // a threaded v2 group lists only threads
		for tid := range strings.FieldsSeq(t.readFile(directory, "cgroup.threads")) {
			_, status, _ := strings.Cut(t.readFile("proc", tid, "status"), "\nTgid:")
			tgid, _, _ := strings.Cut(status, "\n")
			pids = append(pids, parsePIDs(tgid)...)
		}
	}
	slices.Sort(pids)
	return slices.Compact(pids)
}
