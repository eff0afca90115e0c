package cgroup

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// hostFS is the root file system. Unlike os.DirFS it accepts names that are not UTF-8, as a
// cgroup's may be, and reads a file in four system calls, without registering it with the netpoller.
type hostFS struct{}

// NewHostFS returns the root file system.
func NewHostFS() fs.FS { return hostFS{} }

func (hostFS) Open(name string) (fs.File, error)          { return os.Open("/" + name) }
func (hostFS) Stat(name string) (fs.FileInfo, error)      { return os.Stat("/" + name) }
func (hostFS) ReadDir(name string) ([]fs.DirEntry, error) { return os.ReadDir("/" + name) }

// ReadFile neither blocks nor reads without limit, since a path under /proc/PID/root can be any file.
func (hostFS) ReadFile(name string) ([]byte, error) {
	const maxFileBytes = 64 << 20
	fd, err := unix.Open("/"+name, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	data := make([]byte, 0, 512)
	for len(data) < maxFileBytes {
		data = slices.Grow(data, max(len(data)-256, 1))
		n, err := unix.Read(fd, data[len(data):cap(data)])
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return nil, err
		case n == 0:
			return data, nil
		default:
			data = data[:len(data)+n]
		}
	}
	return nil, unix.EFBIG
}

// isLeafDirectory reports whether info is known to have no subdirectory, each of which adds a link.
func isLeafDirectory(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && stat.Nlink == 2
}

func readOpenFileLimit() int {
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // 0 on failure
	return int(min(limit.Cur, 1<<30))
}
