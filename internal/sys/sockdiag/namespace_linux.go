package sockdiag

import (
	"os"
	"runtime"
	"strconv"

	"golang.org/x/sys/unix"
)

func openSocket() (fd int, err error) {
	return unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
}

// openSocketNextTo opens a sock_diag socket in the network namespace of process pid. The socket
// keeps that namespace alive, so it must not be cached.
func openSocketNextTo(pid int) (fd int, err error) {
	target, err := os.Open("/proc/" + strconv.Itoa(pid) + "/ns/net")
	if err != nil {
		return -1, err
	}
	defer target.Close()
	done := make(chan struct{})
	go func() { // if its thread cannot return, that thread ends with this goroutine
		defer close(done)
		runtime.LockOSThread()
		var hasLeft bool
		fd, hasLeft, err = openSocketIn(target)
		if !hasLeft {
			runtime.UnlockOSThread()
		}
	}()
	<-done
	return fd, err
}

// openSocketIn reports hasLeft if the calling thread is no longer in its own namespace.
func openSocketIn(namespace *os.File) (fd int, hasLeft bool, err error) {
	own, err := os.Open("/proc/thread-self/ns/net")
	if err != nil {
		return -1, false, err
	}
	defer own.Close()
	join := func(file *os.File) error { return unix.Setns(int(file.Fd()), unix.CLONE_NEWNET) }
	if err := join(own); err != nil { // the right to enter does not imply the right to return
		return -1, false, err
	}
	if err := join(namespace); err != nil {
		return -1, false, err
	}
	fd, err = openSocket()
	return fd, join(own) != nil, err
}
