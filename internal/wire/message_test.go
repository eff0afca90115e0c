package wire

import (
	"os"
	"reflect"
	"testing"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/testutil/cbortest"
)

// checkFixture decodes a frame that the first release wrote, with a distinct value in every field,
// and checks that encoding it again yields every key and value. Never regenerate the fixtures.
func checkFixture[M Request | Reply](t *testing.T, path string) {
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	conn := NewConn(file)
	message, err := conn.Receive[M](MaxReplyBytes)
	if err != nil {
		t.Fatal(err)
	}
	encoded, err := encoding.Marshal(message)
	if err != nil {
		t.Fatal(err)
	}
	actual, expected := cbortest.Flatten(t, encoded), cbortest.Flatten(t, conn.incoming.Bytes())
	if len(expected) < 10 {
		t.Fatalf("%s has only %d values", path, len(expected))
	}
	for key, value := range expected {
		if actual[key] != value {
			t.Errorf("%s: %s is %q, expected %s", path, key, actual[key], value)
		}
	}
	cbortest.RequireTags(t, reflect.TypeFor[M]())
}

func TestVersion1MessagesKeepTheirKeys(t *testing.T) {
	checkFixture[Request](t, "testdata/v1-request.frame")
	checkFixture[Reply](t, "testdata/v1-reply.frame")
}

func TestMissingMeasurementsAreUnknown(t *testing.T) {
	type empty struct{}
	type emptyRows struct {
		Pools, Loads, Locks, CPUs, Workers [1]empty
		Quota                              empty
	}
	encoded, err := encoding.Marshal(struct{ Sample emptyRows }{})
	if err != nil {
		t.Fatal(err)
	}
	var reply Reply
	if err := decoding.Unmarshal(encoded, &reply); err != nil {
		t.Fatal(err)
	}
	s := reply.Sample
	for name, value := range map[string]int64{
		"EventsDropped":     int64(s.EventsDropped),
		"Process.CPUTime":   int64(s.Process.CPUTime),
		"Pool.Queued":       int64(s.Pools[0].Queued),
		"Pool.Waited":       int64(s.Pools[0].WaitTimes[sample.CauseBusyHome]),
		"Load.Tasks.Failed": int64(s.Loads[0].Tasks.Failed),
		"Lock.Waiters":      int64(s.Locks[0].Waiters),
		"CPU.Busy":          int64(s.CPUs[0].Busy),
		"Worker.Completed":  int64(s.Workers[0].Completed),
		"Quota.Throttled":   int64(s.Quota.Throttled),
	} {
		if value != sample.Unknown {
			t.Errorf("%s is %d, expected sample.Unknown", name, value)
		}
	}
}
