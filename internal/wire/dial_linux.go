package wire

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Dial connects to a process's socket, also in a container or behind a private /tmp.
func Dial(pid int) (net.Conn, error) {
	proc := "/proc/" + strconv.Itoa(pid)
	lastErr := ErrNoSocket
	for _, path := range listBoundSockets(proc) {
		connection, err := dialLongPath(proc + "/root" + path)
		if os.IsPermission(err) { // opening its root needs ptrace permission
			connection, err = dialLongPath(path)
		}
		switch {
		case os.IsPermission(err):
			lastErr = fmt.Errorf("process %d serves its pools only to its owner and to root", pid)
		case err != nil:
			lastErr = fmt.Errorf("process %d serves its pools at %s, which cannot be opened: %w", pid, path, err)
		case readPeerPID(connection) == pid:
			return connection, nil
		default: // another process's socket with a matching name
			_ = connection.Close()
		}
	}
	return nil, lastErr
}

// listBoundSockets returns the paths in the kernel's table that are named after the process.
func listBoundSockets(proc string) []string {
	status, _ := os.ReadFile(proc + "/status")
	_, rest, _ := strings.Cut(string(status), "\nNStgid:")
	line, _, _ := strings.Cut(rest, "\n")
	ids := append([]string{filepath.Base(proc)}, strings.Fields(line)...)
	pattern := getDirectoryPattern(ids[len(ids)-1]) // the PID in its own namespace

	table, _ := os.ReadFile(proc + "/net/unix")
	var paths []string
	for entry := range strings.SplitSeq(string(table), "\n") {
		const listening = " 00010000 "
		columns, path, _ := strings.Cut(entry, " /")
		directory, isOurs := strings.CutSuffix(path, "/"+socketName)
		if named, _ := filepath.Match(pattern, filepath.Base(directory)); isOurs && named && strings.Contains(columns, listening) {
			paths = append(paths, "/"+path)
		}
	}
	return paths
}

// dialLongPath connects through a descriptor, since an address holds only 108 bytes.
func dialLongPath(path string) (*net.UnixConn, error) {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	return net.DialUnix("unix", nil, &net.UnixAddr{Net: "unix", Name: "/proc/self/fd/" + strconv.Itoa(fd)})
}

// readPeerPID returns the PID at the other end, or 0.
func readPeerPID(connection *net.UnixConn) (pid int) {
	if raw, err := connection.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			if credentials, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED); err == nil {
				pid = int(credentials.Pid)
			}
		})
	}
	return pid
}
