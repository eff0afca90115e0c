package osthread

import (
	"bytes"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"
)

// statFiles are all the descriptors used to read thread states, however many threads there are.
// Each is opened when its first thread starts and is closed just before it is reopened for another,
// so states stay readable after the program has reached RLIMIT_NOFILE.
var statFiles [4]statFile

// statFile is one descriptor, shared by the threads whose IDs map to it.
type statFile struct {
	mu          sync.Mutex
	threadCount int
	target      *Thread // whose stat file fd is; nil if fd is closed
	fd          int
}

func (t *Thread) getStatFile() *statFile { return &statFiles[t.id%len(statFiles)] }

func (f *statFile) addThread(t *Thread) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.threadCount++
	if f.target == nil {
		f.setTarget(t)
	}
}

func (f *statFile) removeThread(t *Thread) {
	f.mu.Lock()
	defer f.mu.Unlock()
	t.closed = true
	f.threadCount--
	if f.threadCount == 0 {
		f.setTarget(nil)
	}
}

// setTarget closes the descriptor and, unless t is nil, reopens it on t's stat file.
func (f *statFile) setTarget(t *Thread) {
	if f.target != nil {
		_ = unix.Close(f.fd)
		f.target = nil
	}
	if t == nil {
		return
	}
	fd, err := unix.Open("/proc/self/task/"+strconv.Itoa(t.id)+"/stat", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err == nil {
		f.target, f.fd = t, fd
	}
}

// IsSleeping reports whether the thread is neither on a CPU nor waiting for one.
func (t *Thread) IsSleeping() (sleeping, known bool) {
	f := t.getStatFile()
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.target != t && !t.closed {
		f.setTarget(t)
	}
	if f.target != t {
		return false, false
	}
	var line [48]byte // includes the state field, and no ")" after that of comm
	n, err := unix.Pread(f.fd, line[:], 0)
	if err != nil {
		return false, false
	}
	state := bytes.LastIndexByte(line[:n], ')') + len(") ")
	if state < len(") ") || state >= n {
		return false, false
	}
	return line[state] == 'S' || line[state] == 'D', true
}
