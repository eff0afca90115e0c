package golang

import (
	"cmp"
	"debug/elf"
	"errors"
	"slices"
	"strings"

	"github.com/tpviz/tpviz/internal/probe"
	"github.com/tpviz/tpviz/internal/probe/decode"
	"github.com/tpviz/tpviz/internal/sample"
)

// A goroutine that waits for a lock has a sudog in runtime.semtable, a hash table by the lock's
// address. Each root has a tree with one sudog for each address, which heads a list of the others.
const (
	semaphoreRootCount = 251
	maxSudogCount      = 1 << 20
	maxLockGroupCount  = 16
)

var errTableChanged = errors.New("runtime.semtable changed during every read")

// semaphoreQueue is the list of goroutines that wait on one address.
type semaphoreQueue struct {
	address, firstG uint64
	waiterCount     sample.Count
}

// countLockWaits returns the locks with the most waiters. The waiters of the remaining locks form
// one group without a Target.
func (g *goProbe) countLockWaits(reader *decode.Reader) ([]probe.WaitGroup, error) {
	queues, err := g.program.readSemaphoreQueues(reader)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(queues, func(a, b semaphoreQueue) int { return cmp.Compare(b.waiterCount, a.waiterCount) })
	firstGs := make([]uint64, len(queues))
	for index, queue := range queues {
		firstGs[index] = queue.firstG
	}
	groups := []probe.WaitGroup{}
	remainder := probe.WaitGroup{Reason: sample.WaitLock}
	for index, fields := range reader.ReadRecords(firstGs, g.program.GStatus, g.program.getGFieldsBytes()) {
		queue := queues[index]
		waitReason, _ := g.program.decodeWaitReason(fields)
		reason, typeName := g.program.classifyLock(waitReason, queue.address)
		switch {
		case reason == sample.WaitUnknown:
		case len(groups) == maxLockGroupCount:
			remainder.TaskCount += queue.waiterCount
		default:
			target := g.lockNames.GetName(queue.address, func() string { return typeName + g.describeCaller(queue.firstG) })
			groups = append(groups, probe.WaitGroup{Reason: reason, Target: target, TaskCount: queue.waiterCount})
		}
	}
	if remainder.TaskCount > 0 {
		groups = append(groups, remainder)
	}
	return groups, reader.Err
}

// classifyLock returns empty strings for another wait, such as one for a sync.WaitGroup.
func (p *program) classifyLock(waitReason, address uint64) (reason sample.WaitReason, typeName string) {
	switch waitReason {
	case p.WaitMutex:
		return sample.WaitLock, "sync.Mutex"
	case p.WaitReadLock, p.WaitWriteLock:
		return sample.WaitLock, "sync.RWMutex"
	case p.WaitSemaphore:
		// A static semaphore is the runtime's own, such as the one that starts a collection.
		if address < p.module.text || address >= p.module.endBSS {
			return sample.WaitSemaphore, "semaphore"
		}
	}
	return sample.WaitUnknown, ""
}

// describeCaller follows a parked goroutine's frame pointers to the function that asked for the lock.
func (g *goProbe) describeCaller(goroutine uint64) string {
	const maxFrameCount = 12
	reader := &decode.Reader{Memory: g.target}
	framePointer := reader.ReadWord(goroutine + g.program.GBP)
	for range maxFrameCount {
		frame := reader.ReadRecord(framePointer, 2*decode.WordBytes)
		name := g.program.module.findFunctionName(reader, frame.GetWord(decode.WordBytes)-1)
		if name == "" {
			break
		}
		if !slices.ContainsFunc([]string{"runtime.", "sync.", "internal/"}, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			return " in " + name[strings.LastIndexByte(name, '/')+1:]
		}
		framePointer = frame.GetWord(0)
	}
	return ""
}

func (p *program) readSemaphoreQueues(reader *decode.Reader) ([]semaphoreQueue, error) {
	const maxAttemptCount = 4
	rootBytes := uint64(64) // a cache line
	if p.machine == elf.EM_AARCH64 {
		rootBytes = 128
	}
	table := reader.ReadRecord(p.semtable, semaphoreRootCount*rootBytes)
	var queues []semaphoreQueue
	for index := range uint64(semaphoreRootCount) {
		if table.GetWord(index*rootBytes+p.RootTreap) == 0 {
			continue
		}
		var rootQueues []semaphoreQueue
		isConsistent := false
		for attempt := 0; attempt < maxAttemptCount && !isConsistent; attempt++ {
			rootQueues, isConsistent = p.readRoot(reader, index, reader.ReadRecord(p.semtable+index*rootBytes, rootBytes))
		}
		if !isConsistent {
			return nil, cmp.Or(reader.Err, errTableChanged)
		}
		queues = append(queues, rootQueues...)
	}
	return queues, reader.Err
}

// readRoot returns the queues of one root, unless a sudog left it during the traversal.
func (p *program) readRoot(reader *decode.Reader, rootIndex uint64, root decode.Record) (queues []semaphoreQueue, isConsistent bool) {
	waiterCount := sample.Count(root.GetUint32(p.RootNWait))
	sudogBytes := p.SudogWaitLink + decode.WordBytes
	isVisited := map[uint64]bool{}
	// readSudogs returns nil if one of addresses is no longer a waiter of this root.
	readSudogs := func(addresses []uint64) []decode.Record {
		records := reader.ReadRecords(addresses, 0, sudogBytes)
		for index, record := range records {
			lock := record.GetWord(p.SudogElem)
			if lock == 0 || lock>>3%semaphoreRootCount != rootIndex || isVisited[addresses[index]] || reader.ReadCount > maxSudogCount {
				return nil
			}
			isVisited[addresses[index]] = true
		}
		return records
	}
	var links []uint64 // the second waiter of each queue
	for level := dropNil(root.GetWord(p.RootTreap)); len(level) > 0; {
		nodes := readSudogs(level)
		if nodes == nil {
			return nil, false
		}
		level = nil
		for _, node := range nodes {
			queues = append(queues, semaphoreQueue{address: node.GetWord(p.SudogElem), firstG: node.GetWord(p.SudogG), waiterCount: 1})
			links = append(links, node.GetWord(p.SudogWaitLink))
			level = append(level, dropNil(node.GetWord(p.SudogPrev), node.GetWord(p.SudogNext))...)
		}
	}
	// The root counts its waiters, so the usual case of one list needs no traversal.
	if len(dropNil(links...)) == 1 {
		index := slices.IndexFunc(links, func(link uint64) bool { return link != 0 })
		queues[index].waiterCount = waiterCount - sample.Count(len(queues)-1)
		return queues, queues[index].waiterCount > 0 && waiterCount <= maxGoroutineCount
	}
	for index, link := range links {
		for ; link != 0; queues[index].waiterCount++ {
			next := readSudogs([]uint64{link})
			if next == nil || next[0].GetWord(p.SudogElem) != queues[index].address {
				return nil, false
			}
			link = next[0].GetWord(p.SudogWaitLink)
		}
	}
	return queues, reader.Err == nil
}

func dropNil(pointers ...uint64) []uint64 {
	return slices.DeleteFunc(slices.Clone(pointers), func(pointer uint64) bool { return pointer == 0 })
}
