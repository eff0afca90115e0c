package process

import (
	"cmp"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sys/cgroup"
	"github.com/tpviz/tpviz/internal/sys/cpuclock"
	"github.com/tpviz/tpviz/internal/sys/procstat"
	"github.com/tpviz/tpviz/topology"
)

const (
	neighborPeriod   = 500 * time.Millisecond
	maxNeighborCount = 3
	minNeighborCPUs  = 0.02
	minWaitingCPUs   = 0.02 // below this mean run-queue length, no neighbor matters
)

// neighborFinder measures the other processes while the service waits for a CPU.
type neighborFinder struct {
	cycle     dutyCycle
	neighbors []sample.Neighbor

	previous *sample.Sample       // at the last measurement
	clocks   map[int]sample.Nanos // by PID, at that time
}

// update returns the processes that compete most with the service in s.
func (f *neighborFinder) update(s *sample.Sample, tree *processTree) []sample.Neighbor {
	f.cycle.run(neighborPeriod, func() {
		previous, previousClocks := f.previous, f.clocks
		f.previous, f.clocks, f.neighbors = &sample.Sample{At: s.At, Process: s.Process, Quota: s.Quota}, nil, nil
		if previous != nil && !isWaitingForCPU(previous, s) {
			return
		}
		f.clocks = map[int]sample.Nanos{}
		for _, pid := range tree.listOtherPIDs() {
			clock := cpuclock.ReadProcess(pid)
			f.clocks[pid] = clock
			previousClock, isKnown := previousClocks[pid]
			if isKnown && previousClock >= 0 {
				f.addNeighbor(pid, float64(clock-previousClock)/float64(s.At-previous.At), s)
			}
		}
		slices.SortStableFunc(f.neighbors, func(a, b sample.Neighbor) int { return cmp.Compare(b.CPUsUsed, a.CPUsUsed) })
		f.neighbors = f.neighbors[:min(len(f.neighbors), maxNeighborCount)]
	})
	return f.neighbors
}

func isWaitingForCPU(from, to *sample.Sample) bool {
	isThrottled := from.Quota != nil && to.Quota != nil && to.Quota.ThrottledPeriods > from.Quota.ThrottledPeriods
	return isThrottled || float64(to.Process.RunQueueWait-from.Process.RunQueueWait) > minWaitingCPUs*float64(to.At-from.At)
}

// addNeighbor sums the processes of one name, such as the workers of another server.
func (f *neighborFinder) addNeighbor(pid int, cpusUsed float64, s *sample.Sample) {
	if cpusUsed < minNeighborCPUs {
		return
	}
	sharesQuota := s.Quota != nil && slices.ContainsFunc(cgroup.Host().ReadLimits(pid), func(limit cgroup.Limit) bool { return limit.Group == s.Quota.Group })
	status, err := procstat.ReadStatus(pid)
	if err != nil || !sharesQuota && !canRunOnAny(pid, s.Service.AllowedCPUs) {
		return
	}
	index := slices.IndexFunc(f.neighbors, func(n sample.Neighbor) bool { return n.Name == status.Name && n.SharesQuota == sharesQuota })
	if index < 0 {
		index = len(f.neighbors)
		f.neighbors = append(f.neighbors, sample.Neighbor{PID: pid, Name: status.Name, SharesQuota: sharesQuota})
	}
	f.neighbors[index].CPUsUsed += cpusUsed
}

func canRunOnAny(pid int, cpuList string) bool {
	ids, _ := topology.ParseList(cpuList)
	mask := unix.NewCPUSet(topology.MaxID + 1)
	return unix.SchedGetaffinityDynamic(pid, mask) != nil || slices.ContainsFunc(ids, mask.IsSet)
}
