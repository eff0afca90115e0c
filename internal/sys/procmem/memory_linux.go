package procmem

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/tpviz/tpviz/internal/probe"
)

// maxVectorLength is the kernel's IOV_MAX.
const maxVectorLength = 1024

// ReadMemory implements probe.Memory.
func (p *Process) ReadMemory(address uint64, buffer []byte) error {
	reads := []probe.Read{{Address: address, Buffer: buffer}}
	if err := p.ReadBatch(reads); err != nil {
		return err
	}
	if reads[0].Failed {
		return fmt.Errorf("read %d bytes at %#x: %w", len(buffer), address, unix.EFAULT)
	}
	return nil
}

// ReadBatch implements probe.Memory.
func (p *Process) ReadBatch(reads []probe.Read) error {
	vectorLength := maxVectorLength
	for len(reads) > 0 {
		vector := reads[:min(len(reads), vectorLength)]
		byteCount, err := p.readVector(vector)
		if err != nil {
			return fmt.Errorf("read the memory of process %d: %w", p.pid, err)
		}
		// The kernel stops at the first range that it cannot read in full.
		doneCount := 0
		for index := range vector {
			byteCount -= len(vector[index].Buffer)
			vector[index].Failed = byteCount < 0
			doneCount++
			if byteCount < 0 {
				break
			}
		}
		reads = reads[doneCount:]
		// Shorter vectors after a failure keep a batch of bad addresses linear in cost.
		vectorLength = min(2*doneCount, maxVectorLength)
	}
	return nil
}

// readVector returns the number of bytes that one process_vm_readv copied.
func (p *Process) readVector(reads []probe.Read) (int, error) {
	p.local, p.remote = p.local[:0], p.remote[:0]
	for _, read := range reads {
		if len(read.Buffer) == 0 {
			continue
		}
		local := unix.Iovec{Base: &read.Buffer[0]}
		local.SetLen(len(read.Buffer))
		p.local = append(p.local, local)
		p.remote = append(p.remote, unix.RemoteIovec{Base: uintptr(read.Address), Len: len(read.Buffer)})
	}
	byteCount, err := unix.ProcessVMReadv(p.tid, p.local, p.remote, 0)
	if errors.Is(err, unix.ESRCH) && p.selectLivingThread() == nil {
		byteCount, err = unix.ProcessVMReadv(p.tid, p.local, p.remote, 0)
	}
	if errors.Is(err, unix.EFAULT) {
		return 0, nil
	}
	return byteCount, err
}
