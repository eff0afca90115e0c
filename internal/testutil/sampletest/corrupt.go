package sampletest

import (
	"math"
	"math/rand/v2"
	"reflect"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/topology"
)

// GenerateCorruptSamples returns a run in which any field, index or length was corrupted and then sanitized, as
// samples from a corrupt recording are.
func GenerateCorruptSamples(seed uint64) (sample.Info, []*sample.Sample) {
	r := rand.New(rand.NewPCG(seed, 0))
	rate := []float64{0.003, 0.03, 0.3}[r.IntN(3)]
	var samples []*sample.Sample
	var info sample.Info
	for step := range 12 {
		s := NewScript(topology.Uniform(1, 2, 2))
		s.AddWorkers(3, sample.State(seed%sample.StateCount))
		s.AddWorkers(6, sample.State(seed/sample.StateCount%sample.StateCount))
		s.CompleteTasks(0, 30*step, time.Duration(step)*time.Millisecond, 50*time.Microsecond)
		s.Pool().Queued = sample.Count(100 * step)
		s.State.Locks = []sample.Lock{{Name: "db", Waiters: 5}}
		s.State.Steals = []sample.Steal{{Thief: 1, Victim: 2, Tasks: sample.Count(step)}}
		s.State.Quota = &sample.Quota{CPUs: 1, Periods: sample.Count(step), ThrottledPeriods: sample.Count(step), Throttled: sample.Unknown}
		s.State.Events = []sample.Event{{Kind: sample.EventKind(step)}}
		if seed%2 == 1 {
			s.DeclareExecutor(4, 8, sample.Count(100*step))
			s.AddWaiters(8, sample.WaitReason(seed/2%sample.WaitReasonCount), "db")[0].WaitOwnerTID = 1009
			s.State.Service.Listeners, s.State.Service.Neighbors = []sample.Listener{{Queued: 9}}, []sample.Neighbor{{CPUsUsed: 1}}
			s.State.Resources, s.State.Unavailable = []sample.Resource{{Name: "db"}}, []sample.Unavailable{{Signal: "sockets"}}
		}
		next := s.Advance(time.Duration(step) * 200 * time.Millisecond)
		corruptFields(r, rate, reflect.ValueOf(next).Elem())
		samples, info = append(samples, next), s.Info
	}
	info.Kind = []sample.Kind{sample.Live, sample.External, sample.Remote}[r.IntN(3)]
	corruptFields(r, rate/10, reflect.ValueOf(&info.Topology).Elem())
	for i, raw := range samples {
		samples[i] = sample.NewSanitizer(info.Topology).Sanitize(raw)
	}
	return info, samples
}

func corruptFields(r *rand.Rand, rate float64, v reflect.Value) {
	shouldCorrupt := r.Float64() < rate
	number := []int64{-1, -7, 0, 1, 3, 200, 1 << 20, math.MaxInt64, math.MinInt64}[r.IntN(9)]
	switch kind := v.Kind(); {
	case kind == reflect.Struct:
		for _, field := range v.Fields() {
			corruptFields(r, rate, field)
		}
	case kind == reflect.Pointer && shouldCorrupt:
		v.SetZero()
	case kind == reflect.Pointer && !v.IsNil():
		corruptFields(r, rate, v.Elem())
	case kind == reflect.Slice || kind == reflect.Array:
		if shouldCorrupt && kind == reflect.Slice {
			n := r.IntN(4)
			v.Set(reflect.MakeSlice(v.Type(), n, n))
		}
		for i := range v.Len() {
			corruptFields(r, rate, v.Index(i))
		}
	case !shouldCorrupt:
	case v.CanInt():
		v.SetInt(number)
	case v.CanUint():
		v.SetUint(uint64(number))
	case v.CanFloat():
		v.SetFloat([]float64{math.NaN(), math.Inf(1), -1, 0, 1e-300, 1e300}[r.IntN(6)])
	case kind == reflect.String:
		v.SetString("\x1b[2J\n\xff")
	case kind == reflect.Bool:
		v.SetBool(!v.Bool())
	}
}
