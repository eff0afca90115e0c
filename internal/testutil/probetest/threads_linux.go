package probetest

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tpviz/tpviz/internal/probe"
)

var statusPattern = regexp.MustCompile(`(?sm)\AName:\t([^\n]*).*^State:\t(.).*^NSpid:[^\n]*\t(\d+)$`)

// ListThreads returns the living threads of process pid. It never sets Unchanged.
func ListThreads(tb testing.TB, pid int) []probe.KernelThread {
	tb.Helper()
	entries, err := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
	if err != nil {
		tb.Fatal(err)
	}
	var threads []probe.KernelThread
	for _, entry := range entries {
		directory := fmt.Sprintf("/proc/%d/task/%s/", pid, entry.Name())
		status, _ := os.ReadFile(directory + "status") // empty if the thread has exited
		match := statusPattern.FindStringSubmatch(string(status))
		if match == nil || match[2] == "Z" || match[2] == "X" {
			continue
		}
		thread := probe.KernelThread{Name: match[1], State: match[2][0]}
		thread.TID, _ = strconv.Atoi(entry.Name())
		thread.NamespaceTID, _ = strconv.Atoi(match[3])
		thread.IsMain = thread.TID == pid
		call, _ := os.ReadFile(directory + "syscall")
		if fields := strings.Fields(string(call)); len(fields) == 9 && fields[0] == strconv.Itoa(unix.SYS_FUTEX) {
			thread.Futex, _ = strconv.ParseUint(fields[1], 0, 64)
			thread.FutexTimed = fields[4] != "0x0"
			thread.StackPointer, _ = strconv.ParseUint(fields[7], 0, 64)
		}
		threads = append(threads, thread)
	}
	return threads
}
