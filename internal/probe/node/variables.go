package node

import (
	"cmp"
	"debug/elf"
	"errors"
	"slices"

	"github.com/tpviz/tpviz/internal/probe"
	"github.com/tpviz/tpviz/internal/probe/decode"
)

const maxThreadCount = 1024 // libuv's limit on UV_THREADPOOL_SIZE

var threadPoolSymbols = []string{
	"threadpool.c:nthreads", "threadpool.c:threads", "threadpool.c:idle_threads",
	"threadpool.c:wq", "threadpool.c:slow_io_pending_wq", "threadpool.c:run_slow_work_message",
}

// poolVariables has the addresses of the static variables in libuv's threadpool.c.
type poolVariables struct {
	threadCount, threads, idleCount uint64

	// lists has the work queue, the queue of slow I/O, and the node that stands for that queue in
	// the first.
	lists []uint64
}

// errNotStarted is not reported: libuv starts its threads at the first request.
var errNotStarted = errors.New("the thread pool has not started")

// locateVariables uses the symbols, or else the code of a stripped library.
func (l library) locateVariables(reader *decode.Reader, threads decode.ThreadIndex) (*poolVariables, error) {
	var addresses []uint64
	for _, name := range threadPoolSymbols {
		addresses = append(addresses, l.symbols[name].Address)
	}
	if !slices.Contains(addresses, 0) {
		return &poolVariables{threadCount: addresses[0], threads: addresses[1], idleCount: addresses[2], lists: addresses[3:]}, nil
	}
	// On arm64, compilers address static variables relative to one another.
	if l.machine != elf.EM_X86_64 {
		return nil, errors.New("the thread pool of a stripped libuv can be located only on amd64")
	}
	return l.inferVariables(reader, threads)
}

// inferVariables relies on uv_queue_work, which passes a flag and the pool's initializer to uv_once
// and then appends to the work queue. Each variable is the operand of those two functions whose
// value has the right shape.
func (l library) inferVariables(reader *decode.Reader, threads decode.ThreadIndex) (*poolVariables, error) {
	const initializerBytes = 640
	errNotFound := errors.New("the thread pool was not found in the code of a stripped libuv")
	submitReferences := l.findReferences(reader, l.symbols[queueWork])
	if len(submitReferences) < 2 {
		return nil, cmp.Or(reader.Err, errNotFound)
	}
	// Data follows code in the address space.
	initializer, onceFlag := slices.Min(submitReferences[:2]), slices.Max(submitReferences[:2])
	if reader.ReadUint32(onceFlag) == 0 {
		return nil, cmp.Or(reader.Err, errNotStarted)
	}
	references := l.findReferences(reader, probe.Symbol{Address: initializer, Size: initializerBytes})
	var variables poolVariables
	var threadCount uint64
	for _, address := range references {
		value := reader.ReadRecords([]uint64{address}, 0, decode.WordBytes)[0].GetWord(0)
		pointee := reader.ReadRecords([]uint64{value}, 0, 2*decode.WordBytes)[0]
		if pointee.GetWord(listPrevious) == address {
			variables.lists = append(variables.lists, address)
		} else if _, isThread := threads.FindPthread(reader, pointee.GetWord(0)); isThread && variables.threads == 0 {
			variables.threads = address
		}
		// The initializer sets the number of threads before anything else.
		if count := uint64(uint32(value)); threadCount == 0 && 1 <= count && count <= maxThreadCount && address != onceFlag && address > initializer {
			variables.threadCount, threadCount = address, count
		}
	}
	// After the queue's tail pointer, uv_queue_work reads the number of idle threads.
	tailIndex := slices.IndexFunc(submitReferences, func(address uint64) bool { return slices.Contains(variables.lists, address-listPrevious) })
	if len(variables.lists) != 3 || variables.threads == 0 || threadCount == 0 || tailIndex < 0 {
		return nil, cmp.Or(reader.Err, errNotFound)
	}
	idleIndex := slices.IndexFunc(submitReferences[tailIndex+1:], func(address uint64) bool { return !slices.Contains(variables.lists, address) })
	if idleIndex < 0 {
		return nil, errNotFound
	}
	variables.idleCount = submitReferences[tailIndex+1+idleIndex]
	return &variables, nil
}
