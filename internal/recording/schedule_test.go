package recording

import (
	"reflect"
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/schedule"
)

var testBatch = &schedule.Batch{
	Start: 5, End: 90, LostCount: 2, SeesWakeups: true, Lost: []schedule.Interval{{Start: 6, End: 7}},
	Threads: []schedule.Thread{{TID: 9, Name: "worker"}, {TID: 3, Name: "rival\xff", IsOther: true}},
	Marks:   []schedule.Mark{{At: 50, Kind: schedule.Steal, CPU: 1, VictimCPU: 2}},
	Spans: []schedule.Span{
		{Start: 5, End: 40, TID: 9, CPU: 1, TaskID: 700, State: schedule.Throttled},
		{Start: 8, End: 90, TID: 3, CPU: 0, TaskID: schedule.NoTask},
	},
}

func TestScheduleSurvivesTheHistoryAndAFile(t *testing.T) {
	history := NewHistory(testInfo, time.Minute, 1<<20)
	if err := history.Add(&sample.Sample{Schedule: testBatch}, time.Second); err != nil {
		t.Fatal(err)
	}
	log, err := history.Log()
	if err != nil {
		t.Fatal(err)
	}
	path := t.TempDir() + "/saved.tpviz"
	if err := Save(path, log); err != nil {
		t.Fatal(err)
	}
	reader, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	var batches []*schedule.Batch
	for batch, err := range reader.ReadSchedule(0) {
		if err != nil {
			t.Fatal(err)
		}
		batches = append(batches, batch)
	}
	if !reflect.DeepEqual(batches, []*schedule.Batch{testBatch}) {
		t.Errorf("batches are %+v, expected only %+v", batches, testBatch)
	}
	if loaded, _, err := reader.LoadSchedule(0); err != nil || loaded.FindThread(9).ByState[schedule.Throttled].Len() != 1 {
		t.Errorf("loaded %+v with error %v", loaded, err)
	}
}

func FuzzDecodeSchedule(f *testing.F) {
	f.Add([]byte{0, 70, 18, 2, 0, 4}, uint32(1))
	f.Fuzz(func(t *testing.T, spans []byte, spanCount uint32) {
		payload, err := encodePayload(*testBatch, spans)
		if err != nil {
			t.Fatal(err)
		}
		if batch, err := decodeSchedule(payload, spanCount); err == nil && new(schedule.History).Add(batch).End != testBatch.End {
			t.Error("the history does not end with the batch")
		}
	})
}
