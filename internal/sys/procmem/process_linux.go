package procmem

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/tpviz/tpviz/internal/probe"
)

// maxProcFileBytes exceeds the kernel's limit for arguments and environment together.
const maxProcFileBytes = 8 << 20

// Process is a probe.Target. It holds no file descriptor, and is not safe for concurrent use.
type Process struct {
	pid int
	tid int // a thread that has the address space; not pid once the leader is a zombie

	local  []unix.Iovec
	remote []unix.RemoteIovec
}

var _ probe.Target = (*Process)(nil)

// New returns the Target for pid. It must not be used after the process has been reaped, because
// the kernel reuses PIDs.
func New(pid int) *Process { return &Process{pid: pid, tid: pid} }

// selectLivingThread sets p.tid to the first thread that still has the address space.
func (p *Process) selectLivingThread() error {
	hasAddressSpace := func(tid int) bool {
		// statm needs no ptrace access, and is all zeros for a zombie.
		statm, err := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/statm", p.pid, tid))
		return err == nil && !bytes.HasPrefix(statm, []byte("0 "))
	}
	if hasAddressSpace(p.tid) {
		return nil
	}
	entries, err := os.ReadDir(fmt.Sprintf("/proc/%d/task", p.pid))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		tid, err := strconv.Atoi(entry.Name())
		if err == nil && hasAddressSpace(tid) {
			p.tid = tid
			return nil
		}
	}
	return fmt.Errorf("process %d has no thread with an address space: %w", p.pid, syscall.ESRCH)
}

// getPath returns the path of name in the thread's top-level directory, which unlike task/TID
// has map_files.
func (p *Process) getPath(name string) string { return fmt.Sprintf("/proc/%d/%s", p.tid, name) }

func (p *Process) openProcFile(name string) (fs.File, error) {
	if err := p.selectLivingThread(); err != nil {
		return nil, err
	}
	return os.Open(p.getPath(name))
}

// readStrings splits a /proc file of NUL-terminated strings.
func (p *Process) readStrings(name string) ([]string, error) {
	file, err := p.openProcFile(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxProcFileBytes))
	if err != nil {
		return nil, err
	}
	return strings.Split(strings.TrimRight(string(content), "\x00"), "\x00"), nil
}

// ReadArguments implements probe.Target.
func (p *Process) ReadArguments() ([]string, error) { return p.readStrings("cmdline") }

// LookupEnv implements probe.Target.
func (p *Process) LookupEnv(name string) (value string, found bool) {
	variables, _ := p.readStrings("environ") // an unreadable environment has no variables
	for _, variable := range variables {
		if value, found := strings.CutPrefix(variable, name+"="); found {
			return value, true
		}
	}
	return "", false
}
