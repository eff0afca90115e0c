package cgroup

import (
	"io/fs"
	"path"
	"slices"
	"strings"
)

// The kernel shows a cgroup path relative to the reader's cgroup namespace. A group outside that
// namespace, or a mount above it, starts with one "/.." for each level up.

// countLevelsUp returns the number of leading "/.." elements of group, and the rest.
func countLevelsUp(group string) (count int, rest string) {
	for strings.HasPrefix(group+"/", "/../") {
		count, group = count+1, group[len("/.."):]
	}
	return count, group
}

// resolveNamespace finds the root of this process's cgroup namespace under each mount that is
// above it, so that paths in those hierarchies can be made relative to the mount. The kernel
// hides the names of the levels between the two, so it searches for the group that lists this process.
func (t *Tree) resolveNamespace() {
	var ownGroups membership
	for i, m := range t.mounts {
		levelCount, rest := countLevelsUp(m.rootGroup)
		if levelCount == 0 || rest != "" {
			continue
		}
		if ownGroups == nil {
			ownGroups = t.readMembership(Self)
		}
		index := slices.IndexFunc(m.controllers, func(controller string) bool { return ownGroups[controller] != "" })
		if index < 0 {
			continue
		}
		if root := t.findNamespaceRoot(m.directory, levelCount, ownGroups[m.controllers[index]]); root != "" {
			t.mounts[i].rootGroup, t.mounts[i].namespaceRoot = "/", root
		}
	}
}

// findNamespaceRoot returns the path, levelCount deep in directory, from which ownGroup leads to this process.
func (t *Tree) findNamespaceRoot(directory string, levelCount int, ownGroup string) string {
	ownPID, _, _ := strings.Cut(t.readFile("proc/self/stat"), " ")
	candidates := []string{"/"}
	for range levelCount {
		var children []string
		for _, candidate := range candidates {
			for _, name := range t.listSubdirectories(path.Join(directory, candidate)) {
				children = append(children, path.Join(candidate, name))
			}
		}
		candidates = children
	}
	for _, candidate := range candidates {
		threads := t.readFile(directory, candidate, ownGroup, "cgroup.threads") + " " + t.readFile(directory, candidate, ownGroup, "tasks")
		if slices.Contains(strings.Fields(threads), ownPID) {
			return candidate
		}
	}
	return ""
}

// translatePath makes group, from /proc/PID/cgroup, relative to a mount that resolveNamespace has resolved.
func (t *Tree) translatePath(controller, group string) string {
	for _, m := range t.mounts {
		levelCount, _ := countLevelsUp(group)
		if m.namespaceRoot != "" && slices.Contains(m.controllers, controller) && levelCount <= strings.Count(m.namespaceRoot, "/") {
			return path.Join(m.namespaceRoot, group)
		}
	}
	return group
}

func (t *Tree) listSubdirectories(directory string) (names []string) {
	name := strings.TrimPrefix(directory, "/")
	if info, err := fs.Stat(t.root, name); err != nil || isLeafDirectory(info) {
		return nil
	}
	entries, _ := fs.ReadDir(t.root, name)
	for _, entry := range entries {
		if entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names
}

// isVisible reports whether the cpu controller's directory of groups is readable.
func (t *Tree) isVisible(groups membership) bool {
	controller, _ := groups.getCPUHierarchy()
	directory := t.findDirectory(controller, groups[controller])
	if directory == "" {
		return false
	}
	_, err := fs.Stat(t.root, strings.TrimPrefix(directory, "/")+"/cgroup.procs")
	return err == nil
}
