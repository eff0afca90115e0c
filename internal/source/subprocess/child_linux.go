package subprocess

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/tpviz/tpviz/internal/sys/cgroup"
	"github.com/tpviz/tpviz/internal/wire"
)

// child is the subprocess that runs the pools.
type child struct {
	*os.Process
	conn   *wire.Conn
	reaped chan struct{}

	// exitErr and stderr may be read only after reaped is closed.
	exitErr error
	stderr  prefixBuffer
}

// startChild starts the child and returns when it is ready for its job. wrapper is an optional command
// that execs its trailing arguments.
func startChild(ctx context.Context, extraFiles []*os.File, wrapper ...string) (*child, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	c := &child{reaped: make(chan struct{})}
	argv := append(wrapper, program, childArgument) //nolint:gocritic // the wrapper is not used again
	command := exec.Command(argv[0], argv[1:]...)
	// The child stays in this process group, so that job control stops and continues both processes.
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	command.ExtraFiles, command.Stderr, command.WaitDelay = extraFiles, &c.stderr, time.Second
	if err := c.start(command); err != nil {
		return nil, err
	}
	const startTimeout = 30 * time.Second
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = c.Kill() })()
	if _, err := c.conn.Receive[int](wire.MaxRequestBytes); err != nil {
		return nil, c.terminate()
	}
	return c, nil
}

func (c *child) start(command *exec.Cmd) error {
	childStdin, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	defer childStdin.Close()
	reader, childStdout, err := os.Pipe()
	if err != nil {
		_ = writer.Close()
		return err
	}
	defer childStdout.Close()
	command.Stdin, command.Stdout, c.conn = childStdin, childStdout, wire.NewConn(pipeConn{reader, writer})

	started := make(chan error)
	go func() {
		// The kernel sends Pdeathsig when the thread that forked ends, so that thread must stay.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := command.Start()
		c.Process = command.Process
		started <- err
		if err != nil {
			return
		}
		stopped := waitForExitOrStop(c.Pid)
		_ = c.Kill()
		c.exitErr = cmp.Or(stopped, command.Wait())
		close(c.reaped)
	}()
	err = <-started
	if err != nil {
		_ = c.conn.Close()
	}
	return err
}

// terminate kills and reaps the child. It always returns the cause of the exit as an error, for a caller
// that did not expect the exit.
func (c *child) terminate() error {
	_ = c.Kill()
	<-c.reaped
	_ = c.conn.Close()
	if cgroup.IsThreadLimitCrash(string(c.stderr)) {
		return cgroup.ErrThreadLimit
	}
	if message := strings.TrimSpace(string(c.stderr)); message != "" {
		return errors.New(message)
	}
	return cmp.Or(c.exitErr, errors.New("exit status 0"))
}

// prefixBuffer keeps the first bytes written to it, where a crash report states its cause.
type prefixBuffer []byte

func (w *prefixBuffer) Write(text []byte) (int, error) {
	const maxBytes = 2048
	*w = append(*w, text[:min(len(text), maxBytes-len(*w))]...)
	return len(text), nil
}
