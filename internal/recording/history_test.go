package recording

import (
	"reflect"
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
)

func fillHistory(t *testing.T, h *History, samples []*sample.Sample) *SampleLog {
	for _, s := range samples {
		if err := h.Add(s, sampleInterval); err != nil {
			t.Fatal(err)
		}
	}
	log, err := h.Log()
	if err != nil {
		t.Fatal(err)
	}
	return log
}

func TestHistoryEvictsSamplesBeyondRetention(t *testing.T) {
	const retention = 2 * time.Minute
	expected, h := generateSamples(4005), NewHistory(testInfo, retention, 10<<20)
	early := fillHistory(t, h, expected[:105])
	log := fillHistory(t, h, expected[105:])
	if reach := log.Newest - log.Oldest; reach < retention || reach > retention*5/4 {
		t.Errorf("it reaches back %v", reach)
	}
	if !reflect.DeepEqual(readSamples(t, log), expected[log.Start:]) {
		t.Error("the samples kept differ from those added")
	}
	if !reflect.DeepEqual(readSamples(t, early), expected[:105]) {
		t.Error("a tape changed as the history went on")
	}

	var out buffer
	if err := NewWriter(&out, testInfo).Copy(log); err != nil {
		t.Fatal(err)
	}
	if saved := mustRead(t, out.Bytes()); saved.Truncated || !saved.Partial || saved.Oldest != log.Oldest || !reflect.DeepEqual(readSamples(t, &saved.SampleLog), expected[log.Start:]) {
		t.Error("the saved history differs")
	}
}

func TestHistoryOverBudgetDownsamplesAndKeepsEvents(t *testing.T) {
	const retention, budget = 5 * time.Minute, 120_000
	expected := generateSamples(9000)
	log := fillHistory(t, NewHistory(testInfo, retention, budget), expected)
	size := 0
	for _, b := range log.blocks {
		size += len(b.data)
	}
	if size > budget*3/2 || log.Newest-log.Oldest < retention || log.Newest != expected[len(expected)-1].At {
		t.Errorf("%d bytes reach from %v to %v", size, log.Oldest, log.Newest)
	}
	kept := readSamples(t, log)
	if len(kept) > int(retention/sampleInterval)/2 {
		t.Fatalf("%d samples are kept: the budget does not bind", len(kept))
	}
	next := kept[0].Events[0].Worker
	for _, s := range kept {
		for _, e := range s.Events {
			if e.Worker != next {
				t.Fatalf("event %d is lost", next)
			}
			next++
		}
		if !reflect.DeepEqual(s.Workers, expected[s.At/sampleInterval].Workers) {
			t.Fatalf("the sample at %v differs", s.At)
		}
	}
}
