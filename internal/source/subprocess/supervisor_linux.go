package subprocess

import (
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tpviz/tpviz/internal/sys/proclist"
	"github.com/tpviz/tpviz/internal/wire"
)

// terminationGracePeriod is the time between SIGTERM and SIGKILL.
const terminationGracePeriod = 3 * time.Second

// supervise starts the executable at path and sends its PID. On the next message or EOF, it
// terminates every descendant, and sends how the program had failed, or "". It must run on the
// main thread, whose cgroup the program inherits.
func supervise(conn *wire.Conn, path string, args []string) {
	const inputFD, outputFD = 3, 4
	unix.CloseOnExec(inputFD)
	unix.CloseOnExec(outputFD)
	exitOnError(unix.Prctl(unix.PR_SET_PDEATHSIG, 0, 0, 0, 0))       // outlive the parent, to clean up
	exitOnError(unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)) // inherit daemonized descendants
	input, output := os.NewFile(inputFD, "input"), os.NewFile(outputFD, "output")
	program, err := os.StartProcess(path, args, &os.ProcAttr{
		Files: []*os.File{input, output, output}, Sys: &unix.SysProcAttr{Pdeathsig: unix.SIGKILL},
	})
	exitOnError(err)
	_ = conn.Send(program.Pid) // Receive reports a closed connection

	failure, allExited := make(chan string, 1), make(chan struct{})
	go reapChildren(program.Pid, failure, allExited)
	_, _ = conn.Receive[int](wire.MaxRequestBytes)

	var description string
	if processes, _ := proclist.Read(); !processes.Contains(program.Pid) {
		description = <-failure
	}
	terminateDescendants(allExited)
	_ = conn.Send(description)
}

// reapChildren waits for every child. It sends the failure of programPID, and closes allExited when no child is left.
func reapChildren(programPID int, failure chan<- string, allExited chan<- struct{}) {
	defer close(allExited)
	defer close(failure)
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, unix.WALL, nil)
		switch {
		case errors.Is(err, unix.ECHILD):
			return
		case pid == programPID:
			failure <- describeFailure(status)
			programPID = 0 // the PID can be reused
		}
	}
}

func describeFailure(status unix.WaitStatus) string {
	switch {
	case status.Signaled():
		return "was killed by " + unix.SignalName(status.Signal())
	case status.ExitStatus() != 0:
		return fmt.Sprintf("exited with status %d", status.ExitStatus())
	}
	return ""
}

// terminateDescendants sends SIGTERM and, after terminationGracePeriod, SIGKILL. SIGKILL is repeated
// because a process can fork during a scan, but not forever: a setuid descendant cannot be signalled.
func terminateDescendants(allExited <-chan struct{}) {
	const killAttemptCount, killInterval = 100, 20 * time.Millisecond
	signals, delay := []unix.Signal{unix.SIGTERM, unix.SIGCONT}, terminationGracePeriod
	for range 1 + killAttemptCount {
		processes, _ := proclist.Read()
		for _, pid := range processes.ListDescendants(os.Getpid()) {
			for _, signal := range signals {
				_ = unix.Kill(pid, signal) // it may have exited
			}
		}
		select {
		case <-allExited:
			return
		case <-time.After(delay):
		}
		signals, delay = []unix.Signal{unix.SIGKILL}, killInterval
	}
}
