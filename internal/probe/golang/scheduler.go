package golang

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tpviz/tpviz/internal/probe"
	"github.com/tpviz/tpviz/internal/probe/decode"
	"github.com/tpviz/tpviz/internal/sample"
)

const (
	maxPCount          = 1 << 14
	maxMCount          = 1 << 16 // the runtime's default limit is 10,000
	localQueueCapacity = 256
)

// readPointerSlice returns the elements of the slice of pointers called name.
func readPointerSlice(reader *decode.Reader, name string, address, maxLength uint64) ([]uint64, error) {
	header := reader.ReadRecord(address, 3*decode.WordBytes)
	array, length, capacity := header.GetWord(0), header.GetWord(8), header.GetWord(16)
	if reader.Err == nil && (length == 0 || length > min(capacity, maxLength)) {
		return nil, fmt.Errorf("%s has length %d and capacity %d, and the limit is %d", name, length, capacity, maxLength)
	}
	elements := reader.ReadRecord(array, length*decode.WordBytes).ListWords()
	return elements, reader.Err
}

// readRunQueues returns the scheduler as a pool, and the M that holds each P.
func (p *program) readRunQueues(memory probe.Memory) (probe.Pool, []uint64, error) {
	reader := &decode.Reader{Memory: memory}
	addresses, err := readPointerSlice(reader, "runtime.allp", p.allp, maxPCount)
	if err != nil {
		return probe.Pool{}, nil, err
	}
	records := reader.ReadRecords(addresses, 0, p.PRunqTail+4)
	nextGs := reader.ReadRecords(addresses, p.PRunNext, decode.WordBytes)
	globalCount := int32(reader.ReadUint32(p.sched + p.SchedRunqSize))
	if reader.Err != nil {
		return probe.Pool{}, nil, reader.Err
	}
	pool := decode.NewPool("goroutines", "go-scheduler")
	pool.MaxThreads = sample.RuntimeSetting{Name: "GOMAXPROCS", Value: sample.Count(len(addresses))}
	pool.ReplacesBlockedThreads = true
	pool.Queued = sample.Count(globalCount)
	var owners []uint64
	for index, record := range records {
		// A P's deferpool always points into the P itself.
		if record.GetUint32(p.PID) != uint32(index) || record.GetWord(p.PDeferPool) != addresses[index]+p.PDeferPoolBuf {
			return probe.Pool{}, nil, fmt.Errorf("runtime.allp[%d] is not a valid P", index)
		}
		queued := sample.Count(record.GetUint32(p.PRunqTail) - record.GetUint32(p.PRunqHead))
		if queued > localQueueCapacity || nextGs[index] == nil {
			queued = sample.Unknown
		} else if nextGs[index].GetWord(0) != 0 {
			queued++
		}
		pool.LocalQueued = append(pool.LocalQueued, queued)
		pool.Queued += queued
		owners = append(owners, record.GetWord(p.PM))
	}
	if globalCount < 0 || slices.Contains(pool.LocalQueued, sample.Unknown) {
		pool.Queued = sample.Unknown
	}
	return pool, owners, nil
}

// readMs follows allm, and leaves the addresses in g.knownMs. The list seldom changes, so one batch
// first reads the Ms of the previous snapshot.
func (g *goProbe) readMs(reader *decode.Reader) ([]decode.Record, error) {
	size := g.program.MAllLink + decode.WordBytes
	address := reader.ReadWord(g.program.allm)
	prefetched := make(map[uint64]decode.Record, len(g.knownMs))
	for index, record := range reader.ReadRecords(g.knownMs, 0, size) {
		prefetched[g.knownMs[index]] = record
	}
	g.knownMs = g.knownMs[:0]
	var records []decode.Record
	isVisited := make(map[uint64]bool, len(prefetched))
	for address != 0 {
		if isVisited[address] || len(records) == maxMCount {
			return nil, fmt.Errorf("runtime.allm does not end after %d threads", len(records))
		}
		record := prefetched[address]
		if record == nil {
			record = reader.ReadRecord(address, size)
			if owner := reader.ReadWord(record.GetWord(g.program.MG0) + g.program.GM); owner != address {
				return nil, cmp.Or(reader.Err, fmt.Errorf("element %d of runtime.allm is not a valid M", len(records)))
			}
		}
		isVisited[address] = true
		g.knownMs, records = append(g.knownMs, address), append(records, record)
		address = record.GetWord(g.program.MAllLink)
	}
	return records, reader.Err
}

// readThreads fills in snapshot.Threads and pool.LocalOwners. owners has the M of each P.
func (g *goProbe) readThreads(snapshot *probe.Snapshot, pool *probe.Pool, owners []uint64, threads decode.ThreadIndex) error {
	reader := &decode.Reader{Memory: g.target}
	records, err := g.readMs(reader)
	if err != nil {
		return err
	}
	var startClosures []uint64
	for _, record := range records {
		if closure := record.GetWord(g.program.MStartFn); closure != 0 && !slices.Contains(startClosures, closure) {
			startClosures = append(startClosures, closure)
		}
	}
	isHousekeeping := map[uint64]bool{}
	for index, closure := range reader.ReadRecords(startClosures, 0, decode.WordBytes) {
		isHousekeeping[startClosures[index]] = closure != nil && slices.Contains(g.program.housekeepingEntries, closure.GetWord(0))
	}
	pool.LocalOwners = make([]int, len(owners))
	for index, record := range records {
		namespaceTID := record.GetWord(g.program.MProcID)
		kernelThread, isLiving := threads[namespaceTID]
		if !isLiving {
			continue
		}
		delete(threads, namespaceTID)
		thread := probe.Thread{TID: kernelThread.TID, Activity: probe.ActivityIdle, Completed: sample.Unknown}
		switch {
		case isHousekeeping[record.GetWord(g.program.MStartFn)]:
			thread.Pool, thread.Role, thread.Activity = probe.NoPool, sample.RoleRuntime, probe.ActivityUnknown
		case record.GetWord(g.program.MCurG) != 0:
			thread.Activity = probe.ActivityBusy
		}
		if pIndex := slices.Index(owners, g.knownMs[index]); pIndex >= 0 {
			pool.LocalOwners[pIndex] = thread.TID
		}
		snapshot.Threads = append(snapshot.Threads, thread)
	}
	return reader.Err
}
