package procevents

import "testing"

func encodeEvent(kind Kind, words ...uint32) []byte {
	message := make([]byte, minMessageBytes)
	native.PutUint32(message[eventOffset:], uint32(kind))
	for i, word := range words {
		native.PutUint32(message[payloadOffset+4*i:], word)
	}
	return message
}

func TestParseEvent(t *testing.T) {
	renamed := encodeEvent(Renamed, 12, 10)
	copy(renamed[payloadOffset+8:], "worker")
	for expected, message := range map[Event][]byte{
		{Kind: Started, TID: 12, PID: 10, ParentPID: 1}:   encodeEvent(Started, 2, 1, 12, 10),
		{Kind: Renamed, TID: 12, PID: 10, Name: "worker"}: renamed,
		{Kind: Exited, TID: 12, PID: 10}:                  encodeEvent(Exited, 12, 10, 9, 17),
		{}:                                                renamed[:minMessageBytes-1],
	} {
		if actual := parseEvent(message); actual != expected {
			t.Errorf("event is %+v, expected %+v", actual, expected)
		}
	}
}
