// Package proclist lists the host's processes, and selects those that are the root of a service.
package proclist

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
)

// Process is a user-space process. Its strings are untrusted.
type Process struct {
	PID, ParentPID int
	Name           string // comm, which the kernel truncates to maxNameBytes
	Args           []string
	ThreadCount    int
}

const maxNameBytes = 15

// CommandLine returns the arguments joined by spaces, or the name if they are unreadable.
func (p Process) CommandLine() string { return cmp.Or(strings.Join(p.Args, " "), p.Name) }

// Table is a snapshot of the processes, without kernel threads and zombies.
type Table struct {
	processes map[int]Process
	selfPID   int
}

// Read returns a snapshot of /proc.
func Read() (Table, error) {
	all, err := procfs.AllProcs()
	if err != nil {
		return Table{}, fmt.Errorf("listing processes needs Linux's /proc: %w", err)
	}
	t := Table{processes: map[int]Process{}, selfPID: os.Getpid()}
	for _, p := range all {
		const kernelThreadFlag = 0x200000 // PF_KTHREAD
		stat, err := p.Stat()
		if err != nil || stat.Flags&kernelThreadFlag != 0 || stat.State == "Z" && stat.NumThreads == 1 {
			continue
		}
		args, _ := p.CmdLine()
		t.processes[p.PID] = Process{PID: p.PID, ParentPID: stat.PPID, Name: stat.Comm, Args: args, ThreadCount: stat.NumThreads}
	}
	return t, nil
}

// Contains reports whether pid was alive.
func (t Table) Contains(pid int) bool { return t.processes[pid].PID != 0 }

// ListDescendants returns the PIDs of the descendants of ancestorPID.
func (t Table) ListDescendants(ancestorPID int) []int {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t.processes)), func(pid int) bool {
		return !slices.Contains(t.listAncestors(pid), ancestorPID)
	})
}

// Select returns those of pids that exist, other than this process and its children.
func (t Table) Select(pids []int) (selected []Process) {
	for _, pid := range pids {
		if p, ok := t.processes[pid]; ok && pid != t.selfPID && p.ParentPID != t.selfPID {
			selected = append(selected, p)
		}
	}
	return selected
}

// FindByName returns the services called name, ignoring case, in PID order. It matches program
// names or, if none matches, arguments such as a script, a jar or a main class. A descendant of a
// match, such as a pre-fork worker, is not a separate match.
func (t Table) FindByName(name string) []Process {
	name = strings.ToLower(name)
	all := t.Select(slices.Sorted(maps.Keys(t.processes)))
	matches := slices.DeleteFunc(slices.Clone(all), func(p Process) bool { return !p.hasProgramName(name) })
	if len(matches) == 0 {
		// The command lines of this process, of its launchers and of other instances contain name too.
		ownAncestors, ownName := t.listAncestors(t.selfPID), t.processes[t.selfPID].Name
		matches = slices.DeleteFunc(all, func(p Process) bool {
			return !p.hasArgument(name) || p.Name == ownName || slices.Contains(ownAncestors, p.PID)
		})
		matches = t.removeLaunchers(matches)
	}
	return t.selectRoots(matches)
}

// FindServices returns the root process of each service among pids: neither a worker that a
// service forked, nor a shell or an init process that only started one.
func (t Table) FindServices(pids []int) []Process {
	return t.selectRoots(t.removeLaunchers(t.Select(pids)))
}

func (p Process) hasProgramName(name string) bool {
	if len(p.Name) == maxNameBytes && len(p.Args) == 0 && strings.HasPrefix(name, strings.ToLower(p.Name)) {
		return true
	}
	names := []string{p.Name}
	if len(p.Args) > 0 {
		title, _, _ := strings.Cut(p.Args[0], ": ") // as in "gunicorn: master [app]"
		names = append(names, title, path.Base(title))
	}
	return slices.ContainsFunc(names, func(candidate string) bool { return strings.ToLower(candidate) == name })
}

func (p Process) hasArgument(name string) bool {
	return slices.ContainsFunc(p.Args, func(argument string) bool {
		argument = strings.ToLower(argument)
		base := path.Base(argument)
		return !strings.HasPrefix(argument, "-") && (argument == name || base == name || strings.TrimSuffix(base, path.Ext(base)) == name)
	})
}

// launcherNames are programs that start a service and wait for it.
var launcherNames = strings.Fields(`sh ash bash dash fish zsh sudo su runuser doas time timeout flock unshare npm yarn
	init systemd tini docker-init dumb-init catatonit conmon runsv runsvdir s6-svscan s6-supervise supervisord tpviz`)

// IsLauncher reports whether a process with this comm usually starts a service instead of being one.
func IsLauncher(name string) bool {
	program, _, _ := strings.Cut(name, " ") // as in "npm start"
	return slices.Contains(launcherNames, program)
}

// removeLaunchers removes each launcher and each ancestor of this process that has a descendant in
// processes, and a pod's pause process.
func (t Table) removeLaunchers(processes []Process) []Process {
	hasDescendant := map[int]bool{}
	for _, p := range processes {
		for _, ancestor := range t.listAncestors(p.PID) {
			hasDescendant[ancestor] = true
		}
	}
	ownAncestors := t.listAncestors(t.selfPID)
	return slices.DeleteFunc(processes, func(p Process) bool {
		return hasDescendant[p.PID] && (IsLauncher(p.Name) || slices.Contains(ownAncestors, p.PID)) || p.Name == "pause" && len(processes) > 1
	})
}

// selectRoots returns the processes that have no ancestor in processes.
func (t Table) selectRoots(processes []Process) []Process {
	isListed := map[int]bool{}
	for _, p := range processes {
		isListed[p.PID] = true
	}
	return slices.DeleteFunc(processes, func(p Process) bool {
		return slices.ContainsFunc(t.listAncestors(p.PID), func(pid int) bool { return isListed[pid] })
	})
}

func (t Table) listAncestors(pid int) (ancestors []int) {
	// PID reuse during Read can create a cycle.
	for parent := t.processes[pid].ParentPID; parent != 0 && parent != pid && !slices.Contains(ancestors, parent); parent = t.processes[parent].ParentPID {
		ancestors = append(ancestors, parent)
	}
	return ancestors
}
