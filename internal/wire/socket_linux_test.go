package wire

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"
)

// createSocket makes an hour-old socket in the name of a process.
func createSocket(t *testing.T, pid int) *net.UnixListener {
	t.Helper()
	directory, _ := os.MkdirTemp("", getDirectoryPattern(strconv.Itoa(pid)))
	path := filepath.Join(directory, socketName)
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	if err != nil {
		t.Fatal(err)
	}
	listener.SetUnlinkOnClose(false)
	t.Cleanup(func() { _ = listener.Close() })
	_ = os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour))
	return listener
}

func TestListenRemovesOnlyDeadSockets(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	dead, living := createSocket(t, 1), createSocket(t, 2)
	_ = dead.Close()
	socket, err := Listen()
	if err != nil {
		t.Fatal(err)
	}
	defer socket.Close()
	_, deadErr := os.Stat(filepath.Dir(dead.Addr().String()))
	if _, livingErr := os.Stat(living.Addr().String()); deadErr == nil || livingErr != nil {
		t.Errorf("dead: %v; living: %v", deadErr, livingErr)
	}
}

func TestDialVerifiesThePeerPID(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	other := exec.Command("sleep", "60")
	if err := other.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() {
		_ = other.Process.Kill()
		_ = other.Wait()
	}()
	createSocket(t, other.Process.Pid)
	if _, err := Dial(other.Process.Pid); !errors.Is(err, ErrNoSocket) {
		t.Errorf("a socket that only bears the process's name gives %v", err)
	}
	createSocket(t, os.Getpid())
	t.Setenv("TMPDIR", t.TempDir()) // the client's directory does not matter
	connection, err := Dial(os.Getpid())
	if err != nil {
		t.Fatal(err)
	}
	_ = connection.Close()
}
