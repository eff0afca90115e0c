package wire

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

// A program's socket is TMPDIR/tpviz-PID-RANDOM/pools. The directory excludes other users from the
// moment it exists, and its name is unpredictable.
const socketName = "pools"

func getDirectoryPattern(pid string) string { return "tpviz-" + pid + "-*" }

// Socket is the listener of a program that uses pool/inspect.
type Socket struct{ net.Listener }

// Listen opens this process's socket, and removes those that killed programs left behind.
func Listen() (*Socket, error) {
	removeStaleSockets()
	directory, err := os.MkdirTemp("", getDirectoryPattern(strconv.Itoa(os.Getpid())))
	if err != nil {
		return nil, fmt.Errorf("%w (set TMPDIR to a writable directory)", err)
	}
	path, _ := filepath.Abs(filepath.Join(directory, socketName))
	listener, err := net.Listen("unix", path)
	if err != nil {
		_ = os.Remove(directory)
		return nil, fmt.Errorf("%w (a socket's path may have about 100 bytes: try a shorter TMPDIR)", err)
	}
	_ = os.Chmod(path, 0o600) // the directory's mode applies where a system ignores this
	return &Socket{listener}, nil
}

// Close stops listening and removes the socket.
func (s *Socket) Close() error {
	return errors.Join(s.Listener.Close(), os.Remove(filepath.Dir(s.Addr().String())))
}

func removeStaleSockets() {
	for _, path := range listSocketsInTempDir("*") {
		info, err := os.Lstat(path)
		// A recent one may be bound but not yet listening.
		if err != nil || info.Mode().Type() != os.ModeSocket || time.Since(info.ModTime()) < time.Minute {
			continue
		}
		connection, err := net.DialTimeout("unix", path, time.Second)
		if err == nil {
			_ = connection.Close()
		} else if isConnectionRefused(err) && os.Remove(path) == nil {
			_ = os.Remove(filepath.Dir(path))
		}
	}
}

func isConnectionRefused(err error) bool {
	const windowsConnectionRefused = syscall.Errno(10061) // WSAECONNREFUSED
	return errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, windowsConnectionRefused)
}

func listSocketsInTempDir(pid string) []string {
	entries, _ := os.ReadDir(os.TempDir())
	var paths []string
	for _, entry := range entries {
		if matches, _ := filepath.Match(getDirectoryPattern(pid), entry.Name()); matches && entry.IsDir() {
			paths = append(paths, filepath.Join(os.TempDir(), entry.Name(), socketName))
		}
	}
	return paths
}

// ErrNoSocket means that a process does not serve any pools.
var ErrNoSocket = errors.New("the process does not use pool/inspect")
