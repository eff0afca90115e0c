package decode

import "github.com/tpviz/tpviz/internal/probe"

// ThreadIndex finds a thread by its ID in the target's PID namespace.
type ThreadIndex map[uint64]probe.KernelThread

// IndexThreads returns the ThreadIndex of threads.
func IndexThreads(threads []probe.KernelThread) ThreadIndex {
	index := make(ThreadIndex, len(threads))
	for _, thread := range threads {
		index[uint64(thread.NamespaceTID)] = thread
	}
	return index
}

// pthreadTIDOffsets are those of the tid field in glibc's and musl's struct pthread, on amd64 and arm64.
var pthreadTIDOffsets = []uint64{0x2d0, 0xd0, 0x30, 0x20}

// FindPthread returns the living thread that the pthread_t handle stands for, if only one fits.
func (t ThreadIndex) FindPthread(reader *Reader, handle uint64) (probe.KernelThread, bool) {
	var match probe.KernelThread
	for _, field := range reader.ReadRecords(pthreadTIDOffsets, handle, 4) {
		thread, isLiving := t[uint64(field.GetUint32(0))]
		if isLiving && match.TID != 0 && match.TID != thread.TID {
			return probe.KernelThread{}, false
		}
		if isLiving {
			match = thread
		}
	}
	return match, match.TID != 0
}
