package sample

import (
	"cmp"
	"math"
	"slices"

	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/topology"
)

var unknownCPU = NewUnknown[CPU]()

// Sanitizer validates samples where they enter the program: from a Source or from a file.
// Consumers can then use every index, CPU ID and enumeration in a sample without checking it.
type Sanitizer struct {
	cpuCount int
	hasCPU   []bool // by CPU ID
}

// NewSanitizer returns a Sanitizer for samples of machine. An invalid machine has no CPUs.
func NewSanitizer(machine *topology.Topology) Sanitizer {
	if machine.Validate() != nil {
		return Sanitizer{}
	}
	hasCPU := make([]bool, machine.CPUs[len(machine.CPUs)-1].ID+1)
	for _, cpu := range machine.CPUs {
		hasCPU[cpu.ID] = true
	}
	return Sanitizer{len(machine.CPUs), hasCPU}
}

// Sanitize returns a copy of raw in which every invalid value is dropped or Unknown.
func (z Sanitizer) Sanitize(raw *Sample) *Sample {
	s := *raw
	s.At = max(s.At, 0)
	s.Pools = repairRows(s.Pools, isValidPool, repairPool)
	s.Loads = sanitizeLoads(s.Loads, len(s.Pools))
	s.CPUs = z.sanitizeCPUs(s.CPUs, len(s.Loads))
	s.Workers = ensureSorted(z.sanitizeWorkers(s.Workers, len(s.Pools)), CompareWorkers)
	if !areValidSteals(s.Steals, z.hasCPU) {
		s.Steals = z.repairSteals(s.Steals)
	}
	if s.Quota != nil && (!(s.Quota.CPUs > 0) || math.IsInf(s.Quota.CPUs, 0)) {
		s.Quota = nil
	}
	return &s
}

// repairRows calls repair, if not nil, on each invalid row, and drops those that stay invalid.
// It copies rows only if one is invalid.
func repairRows[T any](rows []T, isValid func(*T) bool, repair func(*T)) []T {
	validCount := 0
	for validCount < len(rows) && isValid(&rows[validCount]) {
		validCount++
	}
	if validCount == len(rows) {
		return rows
	}
	repaired := slices.Clone(rows[:validCount])
	for _, row := range rows[validCount:] {
		if repair != nil && !isValid(&row) {
			repair(&row)
		}
		if isValid(&row) {
			repaired = append(repaired, row)
		}
	}
	return repaired
}

func isValidPool(p *Pool) bool { return p.Pinning <= PinningUnsupported && isValidSettings(p.Settings) }

func repairPool(p *Pool) {
	if p.Pinning > PinningUnsupported {
		p.Pinning = PinningUnknown
	}
	if !isValidSettings(p.Settings) {
		p.Settings = nil
	}
}

func isValidSettings(values *setting.Values) bool {
	if values == nil {
		return true
	}
	for id, value := range values {
		choiceCount := len(setting.Table[id].Choices)
		if value < 0 || choiceCount > 0 && value >= setting.Value(choiceCount) {
			return false
		}
	}
	return true
}

func areValidHistograms(histograms ...Histogram) bool {
	return !slices.ContainsFunc(histograms, func(h Histogram) bool { return h.First < 0 || h.First > BucketCount-len(h.Counts) })
}

func sanitizeLoads(loads []Load, poolCount int) []Load {
	return repairRows(loads,
		func(l *Load) bool {
			ages := l.Unfinished
			return l.Pool >= 0 && l.Pool < poolCount && areValidHistograms(l.Wait, l.Run, l.Latency) &&
				(ages == nil || areValidHistograms(ages.Wait, ages.Run, ages.Latency))
		},
		func(l *Load) {
			l.Pool = min(max(l.Pool, 0), poolCount-1)
			l.Wait, l.Run, l.Latency, l.Unfinished = Histogram{}, Histogram{}, Histogram{}, nil
		})
}

func (z Sanitizer) sanitizeCPUs(cpus []CPU, loadCount int) []CPU {
	if len(cpus) != z.cpuCount {
		return slices.Repeat([]CPU{unknownCPU}, z.cpuCount)
	}
	hasInvalidLoad := func(task QueuedTask) bool { return task.Load < 0 || task.Load >= loadCount }
	return repairRows(cpus,
		func(cpu *CPU) bool { return !slices.ContainsFunc(cpu.Front, hasInvalidLoad) },
		func(cpu *CPU) { cpu.Front = nil })
}

func (z Sanitizer) isCPU(id int) bool { return containsCPU(z.hasCPU, id) }

func containsCPU(hasCPU []bool, id int) bool { return id >= 0 && id < len(hasCPU) && hasCPU[id] }

func (z Sanitizer) sanitizeWorkers(workers []Worker, poolCount int) []Worker {
	return repairRows(workers,
		func(w *Worker) bool {
			return w.Pool >= 0 && w.Pool < poolCount && w.State < StateCount && w.WaitReason < WaitReasonCount &&
				(w.HomeCPU == Unknown || z.isCPU(w.HomeCPU)) && (w.LastCPU == Unknown || z.isCPU(w.LastCPU))
		},
		func(w *Worker) {
			w.State = min(w.State, Asleep)
			if w.WaitReason >= WaitReasonCount {
				w.WaitReason = WaitUnknown
			}
			if !z.isCPU(w.HomeCPU) {
				w.HomeCPU = Unknown
			}
			if !z.isCPU(w.LastCPU) {
				w.LastCPU = Unknown
			}
		})
}

// areValidSteals makes one pass without calls, since there can be a row for each pair of CPUs.
func areValidSteals(steals []Steal, hasCPU []bool) bool {
	var previousKey int64
	for _, steal := range steals {
		if steal.Key() < previousKey || !isValidSteal(steal, hasCPU) {
			return false
		}
		previousKey = steal.Key()
	}
	return true
}

func isValidSteal(s Steal, hasCPU []bool) bool {
	return containsCPU(hasCPU, int(s.Thief)) && containsCPU(hasCPU, int(s.Victim)) && s.Tasks >= 0
}

func (z Sanitizer) repairSteals(steals []Steal) []Steal {
	valid := slices.DeleteFunc(slices.Clone(steals), func(s Steal) bool { return !isValidSteal(s, z.hasCPU) })
	slices.SortStableFunc(valid, CompareSteals)
	return valid
}

// ensureSorted returns rows if they are sorted, and otherwise a sorted copy.
func ensureSorted[T any](rows []T, compare func(a, b *T) int) []T {
	for i := 1; i < len(rows); i++ {
		if compare(&rows[i-1], &rows[i]) > 0 {
			return slices.SortedStableFunc(slices.Values(rows), func(a, b T) int { return compare(&a, &b) })
		}
	}
	return rows
}

// CompareWorkers defines the order of Sample.Workers.
func CompareWorkers(a, b *Worker) int {
	if a.Pool != b.Pool {
		return cmp.Compare(a.Pool, b.Pool)
	}
	return cmp.Compare(a.ID, b.ID)
}

// CompareSteals defines the order of Sample.Steals.
func CompareSteals(a, b Steal) int { return cmp.Compare(a.Key(), b.Key()) }

// Key identifies the pair of CPUs.
func (s Steal) Key() int64 { return int64(s.Thief)<<32 + int64(s.Victim) }
