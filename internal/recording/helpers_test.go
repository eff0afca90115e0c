package recording

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/topology"
)

const sampleInterval = 100 * time.Millisecond

var testInfo = sample.Info{Kind: sample.Live, Name: "test", Topology: topology.Uniform(1, 2, 2)}

type failer interface{ Fatal(...any) }

type buffer struct{ bytes.Buffer }

func (*buffer) Close() error { return nil }

func record(t failer, info sample.Info, samples []*sample.Sample) []byte {
	var out buffer
	w := NewWriter(&out, info)
	for _, s := range samples {
		if err := w.Write(s); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(nil); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func mustRead(t failer, data []byte) *Reader {
	r, err := Read(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func readSamples(t failer, log *SampleLog) []*sample.Sample {
	var samples []*sample.Sample
	for cursor := log.NewCursor(log.Start); cursor.Number() < log.End; {
		s, err := cursor.readRaw()
		if err != nil {
			t.Fatal(err)
		}
		samples = append(samples, s)
	}
	return samples
}

// generateSamples returns n samples, sampleInterval apart, of a pool whose workers start and exit.
func generateSamples(n int) []*sample.Sample {
	random := rand.New(rand.NewPCG(1, 2))
	settings, _ := setting.Resolve(setting.Overrides{setting.QueueLimit: 77, setting.Steal: setting.StealOff}, setting.Machine{CPUs: 4})
	var samples []*sample.Sample
	var workers []sample.Worker
	var waits sample.HistogramRecorder
	for i := range n {
		workers = slices.DeleteFunc(slices.Clone(workers), func(sample.Worker) bool { return random.IntN(5) == 0 })
		workers = append(workers, sample.Worker{ID: i, Name: "worker", TID: sample.Unknown})
		for j := range workers {
			workers[j].CPUTime += sample.Nanos(random.Int64N(int64(sampleInterval)))
		}
		waits.Record(time.Duration(random.ExpFloat64() * 1e6))
		at := time.Duration(i) * sampleInterval
		samples = append(samples, &sample.Sample{
			At: at, Workers: workers, CPUs: make([]sample.CPU, 4),
			Pools:  []sample.Pool{{Name: "main", Settings: &settings, Queued: sample.Count(random.IntN(50))}},
			Loads:  []sample.Load{{Name: "api", Wait: waits.Histogram()}},
			Events: []sample.Event{{At: at, Kind: sample.EventStarted, Worker: i}},
		})
	}
	return samples
}
