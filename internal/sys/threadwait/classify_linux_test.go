package threadwait

import (
	"encoding/binary"
	"io/fs"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sys/procstat"
)

const (
	stackPointer = 0x7f00_0000_0000
	heapAddress  = 0x5500_0000_0000
)

// fakeProcess has one mapping at heapAddress, and a descriptor of each kind, numbered as the kind.
type fakeProcess []byte

func (p fakeProcess) ReadMemory(address uint64, buffer []byte) error {
	if address != heapAddress {
		return fs.ErrInvalid
	}
	copy(buffer, p)
	return nil
}

func (fakeProcess) DescribeFD(fd int) Descriptor {
	return Descriptor{Kind: DescriptorKind(fd), Name: "name"}
}

func TestClassify(t *testing.T) {
	const private, waitBitset = 0x80, 0x189
	lock := func(ownerTID int) Wait {
		return Wait{Class: Blocked, Reason: sample.WaitLock, LockAddress: heapAddress, OwnerTID: ownerTID}
	}
	downstream := Wait{Class: Blocked, Reason: sample.WaitSocket, Target: "name"}
	for name, testCase := range map[string]struct {
		number    int
		arguments [6]uint64
		memory    []uint32
		expected  Wait
	}{
		"glibc mutex":         {unix.SYS_FUTEX, [6]uint64{heapAddress, private, 2}, []uint32{2, 0, 4242, 1}, lock(4242)},
		"glibc internal lock": {unix.SYS_FUTEX, [6]uint64{heapAddress, private, 2}, []uint32{2, 0, 4242, 0}, lock(0)},
		"glibc condition":     {unix.SYS_FUTEX, [6]uint64{heapAddress, waitBitset, 2}, nil, Wait{}},
		"inheriting mutex":    {unix.SYS_FUTEX, [6]uint64{heapAddress, private | futexLockPI}, []uint32{futexWaitersBit | 77}, lock(77)},
		"musl mutex":          {unix.SYS_FUTEX, [6]uint64{heapAddress, private, futexWaitersBit | 16}, nil, lock(0)},
		"musl checked mutex":  {unix.SYS_FUTEX, [6]uint64{heapAddress, private, futexWaitersBit | 77}, nil, lock(77)},
		"musl condition":      {unix.SYS_FUTEX, [6]uint64{stackPointer + 100, private, 2}, nil, Wait{}},
		"musl semaphore":      {unix.SYS_FUTEX, [6]uint64{heapAddress, private, futexWaitersBit}, nil, Wait{}},
		"read downstream":     {unix.SYS_READ, [6]uint64{uint64(Outbound)}, nil, downstream},
		"read from a client":  {unix.SYS_RECVFROM, [6]uint64{uint64(Inbound)}, nil, Wait{Reason: sample.WaitSocket, Target: "name"}},
		"write to a pipe":     {unix.SYS_WRITE, [6]uint64{uint64(Other)}, nil, Wait{Class: Blocked, Reason: sample.WaitFile, Target: "name"}},
		"poll one peer":       {unix.SYS_PPOLL, [6]uint64{heapAddress, 2}, []uint32{uint32(Other), 1, uint32(Outbound), 1}, downstream},
		"poll two peers":      {unix.SYS_PPOLL, [6]uint64{heapAddress, 2}, []uint32{uint32(Inbound), 1, uint32(Outbound), 1}, Wait{Class: Polling}},
		"select a listener":   {unix.SYS_PSELECT6, [6]uint64{8, heapAddress}, []uint32{1<<Listener | 1<<Other}, Wait{Class: Accepting}},
		"select nothing":      {unix.SYS_PSELECT6, [6]uint64{}, nil, Wait{Reason: sample.WaitSleep, HasTimeout: true}},
		"open a FIFO":         {unix.SYS_OPENAT, [6]uint64{0, heapAddress}, []uint32{'/' | 'f'<<8}, Wait{Class: Blocked, Reason: sample.WaitFile, Target: "/f"}},
	} {
		memory, _ := binary.Append(nil, native, testCase.memory)
		call := procstat.Syscall{Number: testCase.number, Arguments: testCase.arguments, StackPointer: stackPointer}
		if actual := Classify(call, fakeProcess(memory)); actual != testCase.expected {
			t.Errorf("%s: wait is %+v, expected %+v", name, actual, testCase.expected)
		}
	}
}

func FuzzClassify(f *testing.F) {
	f.Add(unix.SYS_PPOLL, uint64(heapAddress), uint64(3), uint64(heapAddress), []byte{4, 0, 0, 0, 1})
	f.Add(unix.SYS_PSELECT6, uint64(1<<40), uint64(heapAddress), uint64(heapAddress), []byte{0xff})
	f.Fuzz(func(t *testing.T, number int, first, second, third uint64, memory []byte) {
		wait := Classify(procstat.Syscall{Number: number, Arguments: [6]uint64{first, second, third}, StackPointer: stackPointer}, fakeProcess(memory))
		if wait.Class == Blocked && wait.Reason == sample.WaitUnknown || len(wait.Target) > 256 {
			t.Errorf("wait is %+v", wait)
		}
	})
}
