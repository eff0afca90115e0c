package monitor

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/recording"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/source/sim"
	"github.com/tpviz/tpviz/scenarios"
)

func simulate(b *testing.B, name, machine string, length time.Duration) (sample.Info, []*sample.Sample) {
	topo, err := sim.LoadMachine(machine)
	if err != nil {
		b.Fatal(err)
	}
	file, err := scenarios.Open(name)
	if err != nil {
		b.Fatal(err)
	}
	scenario, err := file.Resolve(scenarios.Machine{Topology: topo}, scenarios.Overrides{})
	if err != nil {
		b.Fatal(err)
	}
	reader := sampleReader{source: sim.New(sim.Config{Scenario: scenario, Topology: topo, Machine: machine, Endless: true})}
	defer reader.source.Close()
	samples := make([]*sample.Sample, length/sampleInterval)
	for i := range samples {
		samples[i], err = reader.next(b.Context(), sampleInterval)
		if err != nil {
			b.Fatal(err)
		}
	}
	return reader.source.Info(), samples
}

// recordHour records one hour by repeating samples. Blocks are compressed independently, so repetition saves no
// space.
func recordHour(b *testing.B, path string, info sample.Info, samples []*sample.Sample) {
	w, err := recording.Create(path, info, true)
	if err != nil {
		b.Fatal(err)
	}
	for i := range int(time.Hour / sampleInterval) {
		s := *samples[i%len(samples)]
		s.At = time.Duration(i) * sampleInterval
		_ = w.Write(&s) // Close returns it too
	}
	if err := w.Close(nil); err != nil {
		b.Fatal(err)
	}
}

func replayAt(b *testing.B, path string, at time.Duration) *Monitor {
	r, err := recording.Open(path)
	if err != nil {
		b.Fatal(err)
	}
	m := Replay(r, Options{})
	m.Step(0)
	seekAndWait(b, m, at)
	return m
}

func seekAndWait(b *testing.B, m *Monitor, at time.Duration) {
	m.Seek(at)
	for v := m.View(); v.Model == nil || v.At > at || v.At <= at-time.Second; v = m.View() {
		if v.Err != nil {
			b.Fatal(v.Err)
		}
		<-m.Updates()
	}
}

func BenchmarkHour(b *testing.B) {
	for _, name := range []string{"mixed/laptop", "mixed/server", "skewed/server", "blocking/server"} {
		b.Run(name, func(b *testing.B) {
			path := filepath.Join(b.TempDir(), "hour.tpviz")
			scenario, machine, _ := strings.Cut(name, "/")
			info, samples := simulate(b, scenario, machine, 75*time.Second)
			samples = samples[15*time.Second/sampleInterval:] // by then the matrix of steals has filled
			started := time.Now()
			recordHour(b, path, info, samples)
			writing, random := time.Since(started), rand.New(rand.NewPCG(1, 2))
			drawTime := func() time.Duration {
				return time.Duration(random.Int64N(int64(time.Hour/sampleInterval))) * sampleInterval
			}

			b.Run("open-and-seek", func(b *testing.B) {
				for b.Loop() {
					replayAt(b, path, drawTime()).Close()
				}
				stat, err := os.Stat(path)
				if err != nil {
					b.Fatal(err)
				}
				r, err := recording.Open(path)
				if err != nil {
					b.Fatal(err)
				}
				defer r.Close()
				b.ReportMetric(float64(r.End)/time.Hour.Seconds(), "samples/s")
				b.ReportMetric(float64(stat.Size())/1e6, "MB/hour")
				b.ReportMetric(100*writing.Seconds()/time.Hour.Seconds(), "%CPU-to-record")
			})
		})
	}
}
