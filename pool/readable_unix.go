//go:build unix

package pool

import "golang.org/x/sys/unix"

// newReadableCheck returns the test for syscall.RawConn.Read, which only wakes for data that is new.
func newReadableCheck() func(fd uintptr) bool {
	return func(fd uintptr) bool {
		for {
			ready, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
			if err != unix.EINTR {
				return ready > 0 || err != nil
			}
		}
	}
}
