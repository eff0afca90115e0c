package threadwait

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sys/procstat"
)

// maxPolledFDs bounds the descriptors of a poll or a select that are examined.
const maxPolledFDs = 64

var native = binary.NativeEndian

// Classify returns the wait of a thread of process that sleeps in call.
func Classify(call procstat.Syscall, process Process) Wait {
	if call.StackPointer < 1<<32 { // a 32-bit program, whose system calls have other numbers
		return Wait{}
	}
	arguments := call.Arguments
	switch cmp.Or(legacySyscalls[call.Number], call.Number) {
	case unix.SYS_FUTEX:
		return classifyFutex(call, process)
	case unix.SYS_READ, unix.SYS_READV, unix.SYS_PREAD64, unix.SYS_PREADV, unix.SYS_RECVFROM, unix.SYS_RECVMSG, unix.SYS_RECVMMSG:
		return classifyDescriptor(process.DescribeFD(int(arguments[0])), false)
	case unix.SYS_WRITE, unix.SYS_WRITEV, unix.SYS_PWRITE64, unix.SYS_PWRITEV, unix.SYS_SENDTO, unix.SYS_SENDMSG, unix.SYS_SENDFILE,
		unix.SYS_CONNECT, unix.SYS_FSYNC, unix.SYS_FDATASYNC, unix.SYS_GETDENTS64:
		return classifyDescriptor(process.DescribeFD(int(arguments[0])), true)
	case unix.SYS_FLOCK, unix.SYS_FCNTL:
		return Wait{Class: Blocked, Reason: sample.WaitLock, Target: process.DescribeFD(int(arguments[0])).Name}
	case unix.SYS_OPENAT:
		return Wait{Class: Blocked, Reason: sample.WaitFile, Target: readPath(process, arguments[1])}
	case unix.SYS_ACCEPT, unix.SYS_ACCEPT4:
		return Wait{Class: Accepting}
	case unix.SYS_PPOLL:
		return classifyPoll(process, arguments[0], arguments[1])
	case unix.SYS_PSELECT6:
		return classifySelect(process, arguments[0], arguments[1], arguments[2])
	case unix.SYS_EPOLL_PWAIT, unix.SYS_EPOLL_PWAIT2, unix.SYS_IO_URING_ENTER, unix.SYS_RT_SIGSUSPEND, unix.SYS_RT_SIGTIMEDWAIT:
		return Wait{Class: Polling}
	case unix.SYS_NANOSLEEP, unix.SYS_CLOCK_NANOSLEEP:
		return Wait{Reason: sample.WaitSleep, HasTimeout: true}
	case unix.SYS_WAIT4, unix.SYS_WAITID:
		return Wait{Reason: sample.WaitChildProcess}
	}
	return Wait{}
}

func classifyDescriptor(descriptor Descriptor, isWrite bool) Wait {
	switch descriptor.Kind {
	case File:
		return Wait{Class: Blocked, Reason: sample.WaitFile, Target: descriptor.Name}
	case Listener:
		return Wait{Class: Accepting}
	case Outbound:
		return Wait{Class: Blocked, Reason: sample.WaitSocket, Target: descriptor.Name}
	case Inbound, UnknownSocket:
		// A read from a client can be the wait for its next request.
		wait := Wait{Reason: sample.WaitSocket, Target: descriptor.Name}
		if isWrite {
			wait.Class = Blocked
		}
		return wait
	}
	if isWrite { // a full pipe, such as a log's
		return Wait{Class: Blocked, Reason: sample.WaitFile, Target: descriptor.Name}
	}
	return Wait{Reason: sample.WaitFile, Target: descriptor.Name}
}

func classifyPoll(process Process, address, fdCount uint64) Wait {
	const pollFDBytes = 8
	switch {
	case address == 0 && fdCount == 0, fdCount > maxPolledFDs: // the first is how pause is implemented on arm64
		return Wait{Class: Polling}
	case fdCount == 0:
		return Wait{Reason: sample.WaitSleep, HasTimeout: true}
	}
	entries := make([]byte, fdCount*pollFDBytes)
	if process.ReadMemory(address, entries) != nil {
		return Wait{Class: Polling}
	}
	var fds []polledFD
	for ; len(entries) > 0; entries = entries[pollFDBytes:] {
		fds = append(fds, polledFD{int(int32(native.Uint32(entries))), native.Uint16(entries[4:])&unix.POLLOUT != 0})
	}
	return classifyPolledFDs(process, fds)
}

func classifySelect(process Process, fdLimit, readSetAddress, writeSetAddress uint64) Wait {
	if fdLimit == 0 {
		return Wait{Reason: sample.WaitSleep, HasTimeout: true}
	}
	var fds []polledFD
	set := make([]byte, (min(fdLimit, unix.FD_SETSIZE)+7)/8)
	for _, address := range []uint64{readSetAddress, writeSetAddress} {
		if address == 0 || process.ReadMemory(address, set) != nil {
			continue
		}
		for fd := range 8 * len(set) {
			if set[fd/8]&(1<<(fd%8)) != 0 {
				fds = append(fds, polledFD{fd, address == writeSetAddress})
			}
		}
	}
	return classifyPolledFDs(process, fds[:min(len(fds), maxPolledFDs)])
}

type polledFD struct {
	fd      int
	isWrite bool
}

// classifyPolledFDs treats a poll of one socket, with any number of wake-up pipes, as a read or a
// write with a timeout.
func classifyPolledFDs(process Process, fds []polledFD) Wait {
	wait, socketCount := Wait{Class: Polling}, 0
	for _, polled := range fds {
		descriptor := process.DescribeFD(polled.fd)
		switch descriptor.Kind {
		case Listener:
			return Wait{Class: Accepting}
		case Inbound, Outbound, UnknownSocket:
			wait = classifyDescriptor(descriptor, polled.isWrite)
			socketCount++
		}
	}
	if socketCount > 1 {
		return Wait{Class: Polling}
	}
	return wait
}

// readPath returns the string at address, truncated to 256 bytes.
func readPath(process Process, address uint64) string {
	const maxPathBytes, minPageBytes = 256, 4096
	buffer := make([]byte, maxPathBytes)
	if process.ReadMemory(address, buffer) != nil { // the next page may be unmapped
		buffer = buffer[:min(maxPathBytes, minPageBytes-address%minPageBytes)]
		clear(buffer)
		_ = process.ReadMemory(address, buffer)
	}
	path, _, _ := bytes.Cut(buffer, []byte{0})
	return string(path)
}

// ClassifyWaitChannel returns what the name of the kernel function in which a thread sleeps says
// about its wait. Yama allows reading that where it denies the system call.
func ClassifyWaitChannel(function string) Wait {
	switch {
	case strings.Contains(function, "nanosleep"):
		return Wait{Reason: sample.WaitSleep, HasTimeout: true}
	case function == "do_wait":
		return Wait{Reason: sample.WaitChildProcess}
	case function == "inet_csk_accept":
		return Wait{Class: Accepting}
	case function == "sk_wait_data", strings.HasPrefix(function, "unix_stream"):
		return Wait{Reason: sample.WaitSocket}
	case strings.Contains(function, "poll"):
		return Wait{Class: Polling}
	}
	return Wait{}
}
