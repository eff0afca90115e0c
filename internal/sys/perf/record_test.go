package perf

import (
	"encoding/binary"
	"slices"
	"testing"
)

func encodeRecord(recordType uint32, misc uint16, body ...uint64) []byte {
	data := native.AppendUint16(native.AppendUint16(native.AppendUint32(nil, recordType), misc), uint16(headerBytes+8*len(body)+sampleIDBytes))
	data, _ = binary.Append(data, native, body)
	data, _ = binary.Append(data, native, struct {
		PID, TID uint32
		Time     uint64
		CPU, _   uint32
	}{PID: 10, TID: 11, Time: 500, CPU: 3})
	return data
}

var recordedData = slices.Concat(
	encodeRecord(recordSwitch, 0),
	encodeRecord(recordSwitchCPUWide, miscSwitchOut|miscSwitchOutPreempt, 0),
	encodeRecord(7, 0, 0, 0, 0), // a fork
	encodeRecord(recordSwitch, miscSwitchOut),
	encodeRecord(recordLost, 0, 1, 42),
)

func TestAppendRecords(t *testing.T) {
	var expected []Record
	for _, kind := range []Kind{SwitchIn, Preempted, Slept, Lost} {
		expected = append(expected, Record{Time: 500, PID: 10, TID: 11, CPU: 3, Kind: kind})
	}
	expected[3].LostCount = 42
	if actual := appendRecords(nil, recordedData); !slices.Equal(actual, expected) {
		t.Errorf("records are %+v, expected %+v", actual, expected)
	}
}

func FuzzAppendRecords(f *testing.F) {
	f.Add(recordedData)
	f.Fuzz(func(t *testing.T, data []byte) {
		if records := appendRecords(nil, data); len(records)*(headerBytes+sampleIDBytes) > len(data) {
			t.Errorf("%d records from %d bytes", len(records), len(data))
		}
	})
}
