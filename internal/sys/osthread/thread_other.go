//go:build !linux && !darwin && !windows

package osthread

import "github.com/tpviz/tpviz/internal/sys/goroutine"

// Thread is one thread of this process, on a system where it can be neither pinned nor observed.
type Thread struct{ id int }

// CurrentID returns the negated ID of the calling goroutine, which identifies a thread that Go
// started because the goroutine is locked to it.
func CurrentID() int { return -int(goroutine.Current().ID) }

// Yield does nothing: threads are not pinned, so none waits for this CPU in particular.
func Yield() {}

// isMainThread is false because a thread has no name or affinity that could outlive its goroutine.
func isMainThread() bool { return false }

func initCurrentThread(string) *Thread { return &Thread{id: CurrentID()} }

func (t *Thread) close() {}

// SetAffinity returns ErrUnsupported.
func (t *Thread) SetAffinity(...int) error { return ErrUnsupported }

// SetPreferredCPU returns ErrUnsupported.
func (t *Thread) SetPreferredCPU(int, []int) error { return ErrUnsupported }

// AffinityDiffers returns false: this platform has no thread affinity.
func (t *Thread) AffinityDiffers(...int) bool { return false }

// ReadProcessAffinity returns nil: the process may run anywhere.
func ReadProcessAffinity() []int { return nil }

// ReadCPUClock reports that the thread's CPU time is unknown.
func (t *Thread) ReadCPUClock() (reading int64, known bool) { return 0, false }

// IsSleeping reports that the thread's state is unknown.
func (t *Thread) IsSleeping() (sleeping, known bool) { return false, false }
