package e2e

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"

	"github.com/tpviz/tpviz/internal/testutil/testenv"
	"github.com/tpviz/tpviz/tui/terminal"
)

const threadLeakVariable = "TPVIZ_TEST_THREAD_LEAK"

func init() {
	subprocessMains[threadLeakVariable] = func() {
		terminal.RunIfWatchdog()
		_ = terminal.Show(context.Background(), threadLeakingPage{}, terminal.Options{})
	}
}

// threadLeakingPage makes the runtime start more threads on any key.
type threadLeakingPage struct{ crashingPage }

func (threadLeakingPage) Update(msg tea.Msg) tea.Cmd {
	if _, ok := msg.(tea.KeyPressMsg); ok {
		for range 64 {
			go func() {
				runtime.LockOSThread()
				select {}
			}()
		}
	}
	return nil
}

// createPidsGroup returns the directory of a new cgroup with the pids controller.
func createPidsGroup(t *testing.T) string {
	t.Helper()
	root := "/sys/fs/cgroup/pids"
	if _, err := os.Stat("/sys/fs/cgroup/cgroup.controllers"); err == nil {
		root = "/sys/fs/cgroup"
	}
	group, err := os.MkdirTemp(root, "tpviz-test-")
	testenv.SkipWithoutPrivilege(t, err)
	t.Cleanup(func() { waitUntil(t, "the group to be empty", func() bool { return os.Remove(group) == nil }) })
	return group
}

// isReadingPipe reports whether a thread of the process is blocked in a read from a pipe.
func isReadingPipe(pid string) bool {
	paths, _ := filepath.Glob("/proc/" + pid + "/task/*/wchan")
	return slices.ContainsFunc(paths, func(path string) bool {
		function, _ := os.ReadFile(path)
		return strings.Contains(string(function), "pipe_")
	})
}

func TestAbortAtPidsMaxRestoresTheTerminalAndNamesTheCause(t *testing.T) {
	t.Parallel()
	group := createPidsGroup(t)
	executable, err := os.Executable()
	requireNoError(t, err)
	p, isRestored := runInShell(t, threadLeakVariable+`=1 sh -c 'echo $$ >`+group+`/cgroup.procs; exec `+executable+`'`)
	p.waitForScreen(`about to crash`)
	p.waitUntil("the watchdog to read its pipe", func() bool {
		return slices.ContainsFunc(strings.Fields(readFile(t, group+"/cgroup.procs")), isReadingPipe)
	})
	requireNoError(t, os.WriteFile(filepath.Join(group, "pids.max"), []byte("1"), 0o600))
	p.PressKeys("x")
	p.waitForScreen(`(?s)tpviz: cannot create a thread.*pids\.max`)
	p.waitUntil("the terminal to be restored", isRestored)
}
