package process

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
)

// minErrorDuration hides the errors of a runtime that is still starting.
const minErrorDuration = time.Second

// listUnavailable returns the signals that could not be read for next, the sample being built.
func (s *Source) listUnavailable(next *sample.Sample) []sample.Unavailable {
	var memoryErr, socketErr error
	for _, p := range s.tree.processes {
		if p.runtime.err != nil && (next.At-p.runtime.errStart >= minErrorDuration || errors.Is(p.runtime.err, fs.ErrPermission)) {
			memoryErr = p.runtime.err
		}
		if errors.Is(p.sockets.err, fs.ErrPermission) {
			socketErr = p.sockets.err
		} else if p.sockets.table != nil && p.sockets.table.err != nil {
			socketErr = p.sockets.table.err
		}
	}
	var list []sample.Unavailable
	add := func(signal string, err error) {
		if errors.Is(err, fs.ErrPermission) {
			reason, remedy := explainDenial(s.info.PID)
			list = append(list, sample.Unavailable{Signal: signal, Reason: reason, Remedy: remedy})
		} else if err != nil {
			list = append(list, sample.Unavailable{Signal: signal, Reason: err.Error()})
		}
	}
	add("process-memory", memoryErr)
	if len(list) > 0 && list[0].Remedy == "" && next.Service.RuntimeName == "jvm" {
		list[0].Remedy = fmt.Sprintf("jcmd %d Thread.print, which pauses the JVM", s.info.PID)
	}
	add("wait-reasons", s.inspector.waitErr)
	add("sockets", socketErr)
	if s.tree.omitsChildren {
		add("child-processes", fmt.Errorf("only the first %d processes are followed", maxProcessCount))
	}
	if s.shortLived.err != nil && hasUnseenThreads(next) {
		list = append(list, sample.Unavailable{
			Signal: "short-lived-threads", Reason: "threads that exit between two samples are not counted: " + s.shortLived.err.Error(),
			Remedy: fmt.Sprintf("on the host: sudo tpviz attach %d", s.info.PID),
		})
	}
	return list
}

// hasUnseenThreads reports whether the living threads account for clearly less CPU time than the process used.
func hasUnseenThreads(s *sample.Sample) bool {
	const tolerance = sample.Nanos(20 * time.Millisecond)
	var seen sample.Nanos
	for i := range s.Workers {
		seen += max(s.Workers[i].CPUTime, 0)
	}
	return s.Process.CPUTime > seen+seen/10+tolerance
}

// explainDenial says why this process lacks ptrace permission for process pid, and how to get it.
func explainDenial(pid int) (reason, remedy string) {
	scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope")
	_, readErr := os.Readlink(fmt.Sprintf("/proc/%d/ns/net", pid)) // Yama does not restrict this
	remedy = fmt.Sprintf("sudo tpviz attach %d", pid)
	switch level := strings.TrimSpace(string(scope)); {
	case level == "3":
		return "Yama (kernel.yama.ptrace_scope = 3) forbids reading any other process", ""
	case os.Geteuid() == 0:
		return "tpviz lacks CAP_SYS_PTRACE, or a security module denies it", "docker run --cap-add SYS_PTRACE, or kubectl debug --profile general"
	case readErr == nil && level != "" && level != "0":
		return "Yama (kernel.yama.ptrace_scope = " + level + ") restricts reading other processes", remedy
	}
	return "the process belongs to another user, or is not dumpable", remedy
}
