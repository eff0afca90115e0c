package cgroup

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tpviz/tpviz/internal/sample"
)

// maxMembershipReads limits the running threads, and separately the others, whose cgroup is read in one rescan.
const maxMembershipReads = 16

// threadGroups tracks the cgroups of a service. Membership belongs to a thread, and a zombie
// leader's is wrong, so the process's own is used only until threads are given.
type threadGroups struct {
	host *Tree
	pid  int

	workers []sample.Worker
	cursor  int            // index into workers of the next round-robin read
	byTID   map[int]string // the content of /proc/TID/cgroup
}

// readMemberships returns the distinct contents of /proc/TID/cgroup, or none after the service's exit.
func (g *threadGroups) readMemberships() []string {
	current := map[int]string{}
	if len(g.workers) == 0 {
		current[g.pid] = g.host.readMembershipText(g.pid)
	}
	runningReadCount, start := 0, g.cursor
	for offset := range g.workers {
		w := &g.workers[(start+offset)%len(g.workers)]
		current[w.TID] = g.byTID[w.TID]
		isPriority := w.State == sample.Running && runningReadCount < maxMembershipReads
		if w.TID > 0 && (offset < maxMembershipReads || isPriority) {
			current[w.TID] = g.host.readMembershipText(w.TID)
			runningReadCount += min(offset/maxMembershipReads, 1)
		}
	}
	g.cursor, g.byTID = (start+maxMembershipReads)%max(len(g.workers), 1), current
	return slices.DeleteFunc(slices.Compact(slices.Sorted(maps.Values(current))), func(text string) bool { return text == "" })
}

// readLimits returns the limits on a thread whose /proc/TID/cgroup holds text, or why they are unknown.
func (g *threadGroups) readLimits(text string) ([]Limit, *sample.Unavailable) {
	tree := g.host
	if !tree.isVisible(tree.parseMembership(text)) && g.pid != Self {
		tree = g.openThreadTree(text)
	}
	groups := tree.parseMembership(text)
	controller, _ := groups.getCPUHierarchy()
	if tree.isVisible(groups) || groups[controller] == "" {
		return tree.readLimits(groups), nil
	}
	return nil, &sample.Unavailable{
		Signal: "cgroup",
		Reason: fmt.Sprintf("cgroup %s is outside tpviz's cgroup mounts and cannot be read through /proc/%d/root, so its CPU quota is unknown", groups[controller], g.pid),
		Remedy: "run tpviz as the process's user with CAP_SYS_PTRACE, or on the host (in Docker: --pid=host --cgroupns=host)",
	}
}

// openThreadTree returns the cgroups mounted for a thread whose /proc/TID/cgroup holds text. It
// avoids the leader where it can, because a zombie has no root directory.
func (g *threadGroups) openThreadTree(text string) *Tree {
	tid := g.pid
	for _, w := range g.workers {
		if w.TID != g.pid && g.byTID[w.TID] == text {
			tid = w.TID
			break
		}
	}
	return openMounts(g.host.root, fmt.Sprintf("proc/%d/mountinfo", tid), fmt.Sprintf("/proc/%d/root", tid))
}
