package sockdiag

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"
)

func TestListOtherNamespace(t *testing.T) {
	const childVariable, address = "TPVIZ_TEST_LISTENER", "@sockdiag-test"
	if os.Getenv(childVariable) != "" {
		listenWithQueue(t, "unix", address)
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	child := exec.Command(os.Args[0], "-test.run", "^TestListOtherNamespace$")
	child.Env = append(os.Environ(), childVariable+"=1")
	child.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET}
	input, err := child.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := child.Start(); err != nil {
		t.Skipf("cannot create a network namespace: %v", err)
	}
	defer func() { _ = errors.Join(input.Close(), child.Wait()) }()

	list := func(states States) ([]Socket, error) { return ListOtherNamespace(child.Process.Pid, states) }
	_, err = list(Listeners)
	if errors.Is(err, os.ErrPermission) {
		t.Skipf("cannot enter a network namespace: %v", err)
	}
	isChildListener := func(s Socket) bool { return s.Local == address && s.Queued == 3 }
	waitForSocket(t, list, Listeners, isChildListener)
	own, err := ListOwnNamespace(Listeners)
	if err != nil || slices.ContainsFunc(own, isChildListener) {
		t.Errorf("the caller's namespace has the listeners %v, error %v; expected none at %s", own, err, address)
	}
}
