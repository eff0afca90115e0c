package topology

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

// Read describes the Linux machine whose sys/ and proc/ are in root. The allowed set is that of
// the process in proc/self, or every CPU if there is none.
func Read(root fs.FS) (*Topology, error) {
	files := &sysfs{root: root}
	t, err := files.readTopology()
	if err != nil {
		return nil, err
	}
	t.Allow(files.readAllowedCPUs())
	return t, files.err
}

// readWithMask describes the Linux machine in root for a process with the affinity mask allowedIDs.
// The mask takes precedence over sysfs, which a sandbox can omit and lxcfs renumbers from 0.
func readWithMask(root fs.FS, allowedIDs []int) *Topology {
	t, err := (&sysfs{root: root}).readTopology()
	if len(allowedIDs) > 0 && (err != nil || len(t.filterOnline(allowedIDs)) < len(allowedIDs)) {
		t, err = (&sysfs{root: root, onlineOverride: allowedIDs}).readTopology()
	}
	if err != nil {
		t = newFlatTopology(runtime.NumCPU(), 0)
		if len(allowedIDs) > 0 {
			t = newFlatTopology(slices.Max(allowedIDs)+1, 0)
		}
	}
	t.Allow(allowedIDs)
	return t
}

// readTopology reads everything but the allowed set. What CPUs share is read from the first of them only.
func (s *sysfs) readTopology() (*Topology, error) {
	t := &Topology{Model: s.readModel()}
	s.readCPUs(t)
	if len(t.CPUs) == 0 {
		return nil, cmp.Or(s.err, errors.New("no CPUs found in "+cpuDirectory))
	}
	s.numberGroups(t, []string{"thread_siblings", "core_cpus"}, nil, func(cpu *CPU) *int { return &cpu.Core })
	s.numberGroups(t, []string{"core_siblings", "package_cpus"}, t.Online(), func(cpu *CPU) *int { return &cpu.Package })
	// Memory-only nodes can repeat another node's CPUs; the lowest number is assigned last.
	for _, node := range slices.Backward(s.listNumberedEntries(nodeDirectory, "node")) {
		directory := nodeDirectory + "/node" + strconv.Itoa(node)
		t.updateCPUs(s.readSet(directory+"/cpumap", directory+"/cpulist"), func(cpu *CPU) { cpu.Node = node })
	}
	s.readCaches(t)
	s.readKinds(t)
	return t, s.err
}

func (s *sysfs) readCPUs(t *Topology) {
	online, present := s.onlineOverride, s.onlineOverride
	if online == nil {
		online, present = s.readList(cpuDirectory+"/online"), s.readList(cpuDirectory+"/present")
	}
	if online == nil || present == nil {
		present = s.listNumberedEntries(cpuDirectory, "cpu")
	}
	if online == nil {
		for _, id := range present {
			if s.readText(getCPUPath(id, "online")) != "0" {
				online = append(online, id)
			}
		}
	}
	for _, id := range online {
		t.CPUs = append(t.CPUs, CPU{ID: id, Core: None, Package: None, Node: None})
	}
	// The kernel's own "offline" list also counts empty sockets.
	for _, id := range present {
		if _, isOnline := t.Index(id); !isOnline {
			t.Offline = append(t.Offline, id)
		}
	}
}

// numberGroups numbers the cores or packages from the sibling sets, since the kernel's own IDs
// are neither unique nor always present. fileNames are the set's alternative names, and defaultIDs
// replaces a set that a sandbox hides.
func (s *sysfs) numberGroups(t *Topology, fileNames []string, defaultIDs []int, group func(*CPU) *int) {
	next := 0
	for i := range t.CPUs {
		if *group(&t.CPUs[i]) != None {
			continue
		}
		members := slices.Clip(defaultIDs)
		for _, name := range fileNames {
			file := getCPUPath(t.CPUs[i].ID, "topology/"+name)
			if ids := s.readSet(file, file+"_list"); ids != nil {
				members = ids
				break
			}
		}
		t.updateCPUs(append(members, t.CPUs[i].ID), func(cpu *CPU) {
			if *group(cpu) == None {
				*group(cpu) = next
			}
		})
		next++
	}
}

// readModel reads only the start of cpuinfo: the kernel writes it CPU by CPU, and slowly.
func (s *sysfs) readModel() string {
	text := s.readPrefix("proc/cpuinfo", 1024)
	return cmp.Or(findField(text, "model name"), findField(text, "cpu"), findField(text, "cpu model"), findField(text, "uarch"), findField(text, "vendor_id"))
}

// readAllowedCPUs returns the affinity mask of proc/self, or failing that its cpuset.
func (s *sysfs) readAllowedCPUs() []int {
	if ids, _ := ParseList(findField(s.readText("proc/self/status"), "Cpus_allowed_list")); ids != nil {
		return ids
	}
	group := s.readText("proc/self/cpuset")
	if group == "" {
		return nil
	}
	for line := range strings.Lines(s.readText("proc/mounts")) {
		mount := strings.Fields(line)
		if len(mount) < 3 || !strings.HasPrefix(mount[2], "cgroup") && mount[2] != "cpuset" {
			continue
		}
		for _, name := range []string{"cpuset.cpus.effective", "cpuset.effective_cpus", "cpuset.cpus", "effective_cpus", "cpus"} {
			if ids := s.readList(path.Join(".", mount[1], group, name)); ids != nil {
				return ids
			}
		}
	}
	return nil
}
