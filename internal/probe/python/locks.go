package python

import (
	"slices"

	"github.com/tpviz/tpviz/internal/probe"
	"github.com/tpviz/tpviz/internal/probe/decode"
	"github.com/tpviz/tpviz/internal/sample"
)

// A futex does not say what a thread waits for: threading.Lock, Event, Condition, Queue and
// SimpleQueue use the same primitive. The type of the object that owns the primitive does, with one
// exception: each waiter of an Event, a Condition or a Queue blocks on a private threading.Lock. So
// only a lock with several waiters counts as contended.
const (
	lockType        = "_thread.lock"
	recursiveType   = "_thread.RLock"
	simpleQueueType = "_queue.SimpleQueue" // on which the idle workers of a ThreadPoolExecutor wait
)

// waitObject is the Python object that a thread is blocked on. The zero value is unknown.
type waitObject struct {
	typeName string
	body     uint64 // address of the first field after the object's header
}

// readLockThreads returns the threads that wait for a contended lock or, idle, on a SimpleQueue. It
// skips those in isDecoded.
func (p *pythonProbe) readLockThreads(threads []probe.KernelThread, isDecoded map[int]bool) []probe.Thread {
	reader := &decode.Reader{Memory: p.target}
	waiters := slices.DeleteFunc(slices.Clone(threads), func(thread probe.KernelThread) bool { return thread.Futex == 0 || isDecoded[thread.TID] })
	objects := p.findWaitObjects(reader, waiters)
	waiterCounts := map[waitObject]int{}
	for _, thread := range waiters {
		waiterCounts[objects[thread.Futex]]++
	}
	var decoded []probe.Thread
	waits := map[waitObject]probe.Wait{}
	for _, thread := range waiters {
		object := objects[thread.Futex]
		switch {
		case object.typeName == simpleQueueType:
			decoded = append(decoded, newThread(thread.TID, probe.ActivityIdle, probe.Wait{}))
		case object.typeName == recursiveType, object.typeName == lockType && waiterCounts[object] > 1:
			if _, ok := waits[object]; !ok {
				waits[object] = p.describeLock(reader, object, threads)
			}
			decoded = append(decoded, newThread(thread.TID, probe.ActivityBusy, waits[object]))
		}
	}
	return decoded
}

// findWaitObjects returns the object behind each futex of waiters. The previous result stands for a
// thread that has not run since.
func (p *pythonProbe) findWaitObjects(reader *decode.Reader, waiters []probe.KernelThread) map[uint64]waitObject {
	objects := map[uint64]waitObject{}
	for _, thread := range waiters {
		if objects[thread.Futex].typeName != "" {
			continue
		}
		object, isCached := p.waitObjects[thread.Futex]
		if !isCached || !thread.Unchanged {
			object = p.findWaitObject(reader, thread)
		}
		objects[thread.Futex] = object
	}
	p.waitObjects = objects
	return objects
}

// describeLock names lock. Only an RLock records its owner, in its second word.
func (p *pythonProbe) describeLock(reader *decode.Reader, lock waitObject, threads []probe.KernelThread) probe.Wait {
	wait, className := probe.Wait{Reason: sample.WaitLock}, "threading.Lock"
	if lock.typeName == recursiveType {
		handle := reader.ReadRecords([]uint64{lock.body}, decode.WordBytes, decode.WordBytes)[0].GetWord(0)
		owner, _ := decode.IndexThreads(threads).FindPthread(reader, handle)
		wait.OwnerTID, className = owner.TID, "threading.RLock"
	}
	wait.Target = p.lockNames.GetName(lock.body, func() string { return className })
	return wait
}

// findWaitObject returns the object that owns thread's futex.
func (p *pythonProbe) findWaitObject(reader *decode.Reader, thread probe.KernelThread) waitObject {
	const stackBytes = 1024 // the frames from the system call up to the object's method
	// Since 3.13 a thread can wait on a semaphore in its own stack, after the address of the object's body.
	if thread.Futex-thread.StackPointer < stackBytes {
		return p.readObject(reader, reader.ReadRecords([]uint64{thread.Futex - decode.WordBytes}, 0, decode.WordBytes)[0].GetWord(0))
	}
	// Otherwise the object's body starts with a pointer to the semaphore, and its method has saved
	// the object's address on the stack.
	stack := reader.ReadRecords([]uint64{thread.StackPointer}, 0, stackBytes)[0].ListWords()
	slices.Sort(stack)
	pointers := slices.DeleteFunc(slices.Compact(stack), func(word uint64) bool {
		return word < 1<<16 || word >= 1<<48 || word%16 != 0 || word-thread.StackPointer < stackBytes
	})
	for index, field := range reader.ReadRecords(pointers, p.getHeaderBytes(), decode.WordBytes) {
		if field.GetWord(0) != thread.Futex {
			continue
		}
		if object := p.readObject(reader, pointers[index]+p.getHeaderBytes()); object.typeName != "" {
			return object
		}
	}
	return waitObject{}
}

// getHeaderBytes returns the size of a PyObject, whose last field is its type.
func (p *pythonProbe) getHeaderBytes() uint64 {
	if p.isFreeThreaded {
		return 32
	}
	return 16
}

// readObject returns the zero value unless body belongs to an object of a known type.
func (p *pythonProbe) readObject(reader *decode.Reader, body uint64) waitObject {
	readPointer := func(address uint64) uint64 {
		return reader.ReadRecords([]uint64{address}, 0, decode.WordBytes)[0].GetWord(0)
	}
	// In a type object, tp_name follows the header and ob_size.
	nameAddress := readPointer(readPointer(body-decode.WordBytes) + p.getHeaderBytes() + decode.WordBytes)
	typeName := reader.ReadString(nameAddress, uint64(len(simpleQueueType)+1))
	if !slices.Contains([]string{lockType, recursiveType, simpleQueueType}, typeName) {
		return waitObject{}
	}
	return waitObject{typeName: typeName, body: body}
}
