package python

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tpviz/tpviz/internal/probe"
	"github.com/tpviz/tpviz/internal/probe/decode"
	"github.com/tpviz/tpviz/internal/sample"
)

// Offsets in struct _gil_runtime_state from its interval field, which are the same in every release.
const (
	gilLastHolder = 8
	gilLocked     = 16
	gilCondition  = 32
	gilBytes      = gilCondition + 2*(48+40) // two condition variables, each with a mutex

	threadStateInterpreter = 16
)

// threadIDOffsets has the offset of PyThreadState.thread_id, a pthread_t, by minor version.
var threadIDOffsets = map[int]uint64{9: 176, 10: 176, 11: 152, 12: 136, 13: 152, 14: 152}

var errGILNotFound = errors.New("no structure in _PyRuntime has the shape of the GIL")

// findGIL searches _PyRuntime, which contains the main interpreter's GIL at an offset that differs
// between builds. The GIL starts with a switch interval, a pointer to a thread state, a flag and
// a counter.
func (p *pythonProbe) findGIL(reader *decode.Reader) (uint64, error) {
	const maxIntervalMicroseconds = 4_000_000 // below every address in a position-dependent executable
	const headerWordCount = 256               // includes the pointer to the main interpreter
	// Before 3.12 the GIL is in the header. Since then it is in the interpreter, which points to it.
	isInHeader, searchBytes := p.minor < 12, uint64(1<<20)
	if isInHeader {
		searchBytes = headerWordCount * decode.WordBytes
	}
	words := reader.ReadRecord(p.runtimeState.Address, min(p.runtimeState.Size, searchBytes)).ListWords()
	header := words[:min(len(words), headerWordCount)]
	var candidates []uint64
	for index := range len(words) - 3 {
		interval, lastHolder, locked, switchCount := words[index], words[index+1], words[index+2], words[index+3]
		if interval == 0 || interval > maxIntervalMicroseconds || lastHolder < 1<<16 || locked > 1 || switchCount == 0 || switchCount > 1<<40 {
			continue
		}
		interpreter := reader.ReadRecords([]uint64{lastHolder}, threadStateInterpreter, decode.WordBytes)[0].GetWord(0)
		address := p.runtimeState.Address + uint64(index)*decode.WordBytes
		start := address
		if p.isFreeThreaded {
			start -= decode.WordBytes // its enabled field
		}
		if interpreter >= 1<<16 && slices.Contains(header, interpreter) && (isInHeader || slices.Contains(words, start)) {
			candidates = append(candidates, address)
		}
	}
	if len(candidates) != 1 {
		return 0, cmp.Or(reader.Err, errGILNotFound)
	}
	return candidates[0], nil
}

// readGILThreads returns the thread that holds the GIL and those that wait for it.
func (p *pythonProbe) readGILThreads(threads []probe.KernelThread, now time.Duration) ([]probe.Thread, error) {
	reader := &decode.Reader{Memory: p.target}
	if p.gilAddress == 0 && p.gilThrottle.IsDue(now) {
		p.gilThrottle.DelayRetry(now)
		p.gilAddress, p.gilErr = p.findGIL(reader)
	}
	// A free-threaded build uses its GIL only if an extension or an option enables it.
	if p.isFreeThreaded && errors.Is(p.gilErr, errGILNotFound) {
		return nil, nil
	}
	if p.gilErr != nil {
		return nil, p.gilErr
	}
	gil := reader.ReadRecord(p.gilAddress, gilBytes)
	if locked := gil.GetUint32(gilLocked); reader.Err != nil || locked > 1 {
		return nil, cmp.Or(reader.Err, fmt.Errorf("its locked field is %d", int32(locked)))
	}
	var decoded []probe.Thread
	holderTID := p.findHolder(reader, gil, threads)
	if holderTID != 0 {
		decoded = append(decoded, newThread(holderTID, probe.ActivityBusy, probe.Wait{}))
	}
	conditionFutexes := listConditionFutexes(reader, gil, len(threads))
	for _, thread := range threads {
		isWaiter := thread.Futex-p.gilAddress < gilBytes || conditionFutexes[thread.Futex]
		if isWaiter && thread.TID != holderTID {
			decoded = append(decoded, newThread(thread.TID, probe.ActivityBusy, probe.Wait{Reason: sample.WaitGIL, Target: "GIL", OwnerTID: holderTID}))
		}
	}
	return decoded, reader.Err
}

// findHolder returns 0 if the GIL is free or its holder is unknown.
func (p *pythonProbe) findHolder(reader *decode.Reader, gil decode.Record, threads []probe.KernelThread) int {
	offset, isKnown := threadIDOffsets[p.minor]
	if !isKnown || gil.GetUint32(gilLocked) == 0 {
		return 0
	}
	handle := reader.ReadRecords([]uint64{gil.GetWord(gilLastHolder)}, offset, decode.WordBytes)[0].GetWord(0)
	holder, _ := decode.IndexThreads(threads).FindPthread(reader, handle)
	return holder.TID
}

// listConditionFutexes returns the futexes of the GIL's waiters under musl, where a condition variable
// heads a list of nodes on its waiters' stacks. Under glibc the head is a counter, not an address.
func listConditionFutexes(reader *decode.Reader, gil decode.Record, maxCount int) map[uint64]bool {
	const conditionHead, nodeNext, nodeFutex = 8, 8, 20
	futexes := map[uint64]bool{}
	for node := gil.GetWord(gilCondition + conditionHead); node != 0 && len(futexes) < maxCount && !futexes[node+nodeFutex]; {
		futexes[node+nodeFutex] = true
		node = reader.ReadRecords([]uint64{node}, nodeNext, decode.WordBytes)[0].GetWord(0)
	}
	return futexes
}
