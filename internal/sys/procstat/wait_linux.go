package procstat

import (
	"errors"
	"strconv"
	"strings"
)

// ErrNotInSyscall is returned for a thread that is running, or that sleeps in a page fault.
var ErrNotInSyscall = errors.New("the thread is not in a system call")

// Syscall is the system call in which a thread sleeps.
type Syscall struct {
	Number       int
	Arguments    [6]uint64
	StackPointer uint64
}

// ReadWaitChannel returns the kernel function in which a thread sleeps, or "". It needs ptrace read permission.
func (r *Reader) ReadWaitChannel(tid int) string {
	text, _ := readOnce(r.getThreadDirectory(tid), "wchan", r.buffer)
	if string(text) == "0" {
		return ""
	}
	return string(text)
}

// ReadSyscall needs ptrace attach permission, although it does not attach.
func (r *Reader) ReadSyscall(tid int) (Syscall, error) {
	text, err := readOnce(r.getThreadDirectory(tid), "syscall", r.buffer)
	if err != nil {
		return Syscall{}, err
	}
	return parseSyscall(string(text))
}

func parseSyscall(text string) (call Syscall, err error) {
	fields := strings.Fields(text) // the number, six arguments, the stack pointer and the program counter
	if len(fields) != 9 {
		return call, ErrNotInSyscall
	}
	var values [8]uint64
	for i := range values {
		values[i], err = strconv.ParseUint(fields[i], 0, 64)
		if err != nil {
			return call, ErrNotInSyscall
		}
	}
	return Syscall{Number: int(values[0]), Arguments: [6]uint64(values[1:7]), StackPointer: values[7]}, nil
}

// ReadNamespaceTID returns the ID by which a thread is known in its own PID namespace.
func (r *Reader) ReadNamespaceTID(tid int) int {
	status, _ := readOnce(r.getThreadDirectory(tid), "status", r.buffer)
	_, rest, _ := strings.Cut(string(status), "\nNSpid:")
	line, _, _ := strings.Cut(rest, "\n")
	innermost, err := strconv.Atoi(line[strings.LastIndexByte(line, '\t')+1:])
	if err != nil {
		return tid
	}
	return innermost
}

func (r *Reader) getThreadDirectory(tid int) string {
	return r.directory + "task/" + strconv.Itoa(tid) + "/"
}
