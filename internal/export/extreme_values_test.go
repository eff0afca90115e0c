package export

import (
	"io"
	"reflect"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tpviz/tpviz/internal/recording"
)

// corruptFields sets some of the numbers in v to extreme values.
func corruptFields(t *rapid.T, v reflect.Value) {
	switch {
	case v.Kind() == reflect.Struct:
		for _, field := range v.Fields() {
			corruptFields(t, field)
		}
	case v.Kind() == reflect.Slice || v.Kind() == reflect.Array:
		for i := range v.Len() {
			corruptFields(t, v.Index(i))
		}
	case v.Kind() == reflect.Pointer && v.Elem().Kind() == reflect.Struct:
		corruptFields(t, v.Elem())
	case rapid.IntRange(0, 9).Draw(t, "spoil") != 5:
	case v.CanInt():
		v.SetInt(rapid.SampledFrom([]int64{-1 << 63, -2, -1, 0, 1, 2, 703, 1 << 40, 1<<63 - 1}).Draw(t, "number"))
	case v.CanUint():
		v.SetUint(uint64(rapid.Uint8().Draw(t, "kind")))
	case v.CanFloat():
		v.SetFloat(rapid.Float64().Draw(t, "fraction"))
	}
}

func TestExtremeValuesExportWithoutError(t *testing.T) {
	log := readTimeRange(t, createRecording(t, "api", 2)).Log
	rapid.Check(t, func(rt *rapid.T) {
		var out buffer
		w, at := recording.NewWriter(&out, log.Info), time.Duration(0)
		for n := 27; n < 33; n++ {
			s, _ := log.NewCursor(n).Next()
			corruptFields(rt, reflect.ValueOf(s))
			at += rapid.SampledFrom([]time.Duration{0, 1, sampleInterval, 3 * time.Second, 365 * 24 * time.Hour}).Draw(rt, "gap")
			s.At = at
			_ = w.Write(s) // Close returns it too
		}
		if err := w.Close(nil); err != nil {
			rt.Fatal(err)
		}
		timeRange := readTimeRange(t, out.Bytes())
		for i, exporter := range listConverters() {
			if err := exporter(t.Context(), io.Discard, timeRange); err != nil {
				rt.Fatalf("format %d: %v", i, err)
			}
		}
		r, err := ReadRun(t.Context(), "", timeRange)
		if err != nil || Compare(r, r).FormatText() == "" {
			rt.Fatal(err)
		}
	})
}
