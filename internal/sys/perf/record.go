// Package perf reads Linux's context-switch records, which say exactly when each thread got and
// left a CPU.
package perf

import (
	"bytes"
	"encoding/binary"
	"time"
)

// Kind is the type of a Record.
type Kind uint8

// The kinds of record.
const (
	SwitchIn  Kind = iota
	Preempted      // switched out while still runnable
	Slept          // switched out otherwise, or exited
	Renamed
	Lost // the ring buffer overflowed
)

// Record is one event on one CPU.
type Record struct {
	Time      time.Duration // CLOCK_MONOTONIC
	PID, TID  int32         // 0 for the idle task, and for a thread outside the caller's PID namespace
	CPU       int32
	Kind      Kind
	LostCount int64  // for Lost
	Name      string // for Renamed
}

// The constants of linux/perf_event.h.
const (
	recordLost, recordComm, recordExit, recordSwitch, recordSwitchCPUWide = 2, 3, 4, 14, 15

	miscSwitchOut, miscSwitchOutPreempt = 1 << 13, 1 << 14

	headerBytes   = 8
	sampleIDBytes = 24 // PERF_SAMPLE_TID, PERF_SAMPLE_TIME and PERF_SAMPLE_CPU, at the end of every record
)

var native = binary.NativeEndian

// appendRecords decodes consecutive records, and skips those of other types.
func appendRecords(records []Record, data []byte) []Record {
	for len(data) >= headerBytes {
		recordType, misc, size := native.Uint32(data), native.Uint16(data[4:]), int(native.Uint16(data[6:]))
		if size < headerBytes+sampleIDBytes || size > len(data) {
			break
		}
		body, id := data[headerBytes:size-sampleIDBytes], data[size-sampleIDBytes:size]
		data = data[size:]
		record := Record{
			PID: int32(native.Uint32(id)), TID: int32(native.Uint32(id[4:])),
			Time: time.Duration(native.Uint64(id[8:])), CPU: int32(native.Uint32(id[16:])),
		}
		isSwitch := recordType == recordSwitch || recordType == recordSwitchCPUWide
		switch {
		case isSwitch && misc&miscSwitchOutPreempt != 0:
			record.Kind = Preempted
		case isSwitch && misc&miscSwitchOut != 0, recordType == recordExit:
			record.Kind = Slept
		case isSwitch:
			record.Kind = SwitchIn
		case recordType == recordLost && len(body) >= 16:
			record.Kind, record.LostCount = Lost, int64(native.Uint64(body[8:]))
		case recordType == recordComm && len(body) >= 8:
			name, _, _ := bytes.Cut(body[8:], []byte{0})
			record.Kind, record.TID, record.Name = Renamed, int32(native.Uint32(body[4:])), string(name)
		default:
			continue
		}
		records = append(records, record)
	}
	return records
}
