package perf

import (
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Session is a set of perf events with one ring buffer for each CPU. It is not safe for concurrent use.
type Session struct {
	fds     []int
	rings   [][]byte // each a control page, then the data
	scratch []byte
}

// OpenCPUWide records every thread on cpuIDs. It needs CAP_PERFMON, or perf_event_paranoid below 1.
func OpenCPUWide(cpuIDs []int) (*Session, error) {
	const everyProcess = -1
	s := &Session{}
	for _, cpuID := range cpuIDs {
		if _, err := s.openRing(newSwitchAttributes(), everyProcess, cpuID, len(cpuIDs)); err != nil {
			s.Close()
			return nil, err
		}
	}
	return s, nil
}

// OpenThreads records tids on cpuIDs, and the threads and processes that they start. It takes a file
// descriptor for each pair, and needs ptrace permission and perf_event_paranoid below 3.
func OpenThreads(tids, cpuIDs []int) (*Session, error) {
	s := &Session{}
	for _, cpuID := range cpuIDs {
		if err := s.openThreadsOnCPU(tids, cpuID, len(cpuIDs)); err != nil {
			s.Close()
			return nil, err
		}
	}
	return s, nil
}

func (s *Session) openThreadsOnCPU(tids []int, cpuID, cpuCount int) error {
	// The ring belongs to a silent event of the caller, so that it outlives any traced thread.
	ringFD, err := s.openRing(newSilentAttributes(), os.Getpid(), cpuID, cpuCount)
	if err != nil {
		return err
	}
	attributes := newSwitchAttributes()
	attributes.Bits |= unix.PerfBitInherit
	for _, tid := range tids {
		fd, err := s.openEvent(attributes, tid, cpuID)
		if errors.Is(err, unix.ESRCH) {
			continue
		}
		if err == nil {
			err = unix.IoctlSetInt(fd, unix.PERF_EVENT_IOC_SET_OUTPUT, ringFD)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func newSilentAttributes() *unix.PerfEventAttr {
	return &unix.PerfEventAttr{
		Type: unix.PERF_TYPE_SOFTWARE, Config: unix.PERF_COUNT_SW_DUMMY, Size: uint32(unsafe.Sizeof(unix.PerfEventAttr{})),
		Sample_type: unix.PERF_SAMPLE_TID | unix.PERF_SAMPLE_TIME | unix.PERF_SAMPLE_CPU,
		Bits:        unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv | unix.PerfBitSampleIDAll | unix.PerfBitUseClockID,
		Clockid:     unix.CLOCK_MONOTONIC,
	}
}

func newSwitchAttributes() *unix.PerfEventAttr {
	attributes := newSilentAttributes()
	attributes.Bits |= unix.PerfBitContextSwitch | unix.PerfBitTask | unix.PerfBitComm
	return attributes
}

func (s *Session) openEvent(attributes *unix.PerfEventAttr, tid, cpuID int) (int, error) {
	fd, err := unix.PerfEventOpen(attributes, tid, cpuID, -1, unix.PERF_FLAG_FD_CLOEXEC)
	if err != nil {
		return 0, fmt.Errorf("perf_event_open: %w", err)
	}
	s.fds = append(s.fds, fd)
	return fd, nil
}

func (s *Session) openRing(attributes *unix.PerfEventAttr, tid, cpuID, cpuCount int) (int, error) {
	fd, err := s.openEvent(attributes, tid, cpuID)
	if err != nil {
		return 0, err
	}
	// A user may lock 516 KiB for each CPU, in all sessions together.
	dataBytes := 256 << 10
	if cpuCount <= 8 {
		dataBytes *= 2
	}
	ring, err := unix.Mmap(fd, 0, os.Getpagesize()+dataBytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return 0, fmt.Errorf("map a perf ring buffer (see kernel.perf_event_mlock_kb and ulimit -l): %v", err) //nolint:errorlint // EPERM here is no lack of rights
	}
	s.rings = append(s.rings, ring)
	return fd, nil
}

// Read appends the records since the last call, in time order for each CPU.
func (s *Session) Read(records []Record) []Record {
	for _, ring := range s.rings {
		control, data := (*unix.PerfEventMmapPage)(unsafe.Pointer(&ring[0])), ring[os.Getpagesize():]
		head, tail := atomic.LoadUint64(&control.Data_head), control.Data_tail
		start, length := int(tail%uint64(len(data))), int(head-tail)
		firstLength := min(length, len(data)-start)
		s.scratch = append(append(s.scratch[:0], data[start:start+firstLength]...), data[:length-firstLength]...)
		atomic.StoreUint64(&control.Data_tail, head)
		records = appendRecords(records, s.scratch)
	}
	return records
}

// Close ends the session.
func (s *Session) Close() {
	for _, ring := range s.rings {
		_ = unix.Munmap(ring)
	}
	for _, fd := range s.fds {
		_ = unix.Close(fd)
	}
}

// Now returns the time on the clock of the records.
func Now() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // cannot fail
	return time.Duration(now.Nano())
}
