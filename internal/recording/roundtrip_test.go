package recording

import (
	"bytes"
	"math"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/topology"
)

// mutate returns a copy of old with random parts changed. It uses reflection, so a sample field that the schema
// lacks fails the round trip.
func mutate(t *rapid.T, old reflect.Value, name string) reflect.Value {
	v := reflect.New(old.Type()).Elem()
	v.Set(old)
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			v.Field(i).Set(mutate(t, old.Field(i), v.Type().Field(i).Name))
		}
		return v
	case reflect.Slice:
		v.SetZero()
		for i := range old.Len() {
			if rapid.IntRange(0, 5).Draw(t, "keep") > 0 {
				v = reflect.Append(v, mutate(t, old.Index(i), name))
			}
		}
		for range rapid.IntRange(0, 2).Draw(t, "more") {
			v = reflect.Append(v, mutate(t, reflect.Zero(v.Type().Elem()), name))
		}
		return v
	case reflect.Array:
		for i := range v.Len() {
			v.Index(i).Set(mutate(t, old.Index(i), name))
		}
		return v
	}
	if rapid.Bool().Draw(t, "same") {
		return v
	}
	switch _, isSettings := reflect.TypeAssert[*setting.Values](v); {
	case isSettings:
		v.Set(reflect.ValueOf(drawSettings(t)))
	case v.Kind() == reflect.Pointer && !v.IsNil():
		v.SetZero()
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		v.Elem().Set(mutate(t, v.Elem(), name))
	case v.Kind() == reflect.String:
		v.SetString(rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"0", "1", "\xff\x00 not UTF-8"})).Draw(t, name))
	case v.Kind() == reflect.Bool:
		v.SetBool(!v.Bool())
	case v.CanFloat():
		v.SetFloat(rapid.Float64().Draw(t, name))
	case v.CanUint():
		v.SetUint(uint64(rapid.Uint8().Draw(t, name)))
	default:
		v.SetInt(rapid.OneOf(rapid.Int64Range(-1, 4), rapid.Int64Range(-1, math.MaxInt64)).Draw(t, name))
	}
	return v
}

func drawSettings(t *rapid.T) *setting.Values {
	var values setting.Values
	for id, spec := range setting.Table {
		values[id] = setting.Value(rapid.Int64Range(int64(spec.Min), max(int64(spec.Max), int64(len(spec.Choices)-1))).Draw(t, spec.Name))
	}
	return &values
}

func drawSamples(t *rapid.T) []*sample.Sample {
	var samples []*sample.Sample
	var previous sample.Sample
	for range rapid.IntRange(1, 5).Draw(t, "samples") {
		s := mutate(t, reflect.ValueOf(previous), "").Interface().(sample.Sample)
		s.At = previous.At + time.Duration(rapid.Int64Range(0, int64(time.Second)).Draw(t, "gap"))
		s.Schedule = nil // it has blocks of its own
		s.Pools = append(s.Pools, previous.Pools[min(len(s.Pools), len(previous.Pools)):]...)
		s.Loads = append(s.Loads, previous.Loads[min(len(s.Loads), len(previous.Loads)):]...)
		s.Locks = append(s.Locks, previous.Locks[min(len(s.Locks), len(previous.Locks)):]...)
		samples, previous = append(samples, &s), s
	}
	return samples
}

func TestEveryFieldOfASampleIsStored(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		expected := drawSamples(rt)
		actual := readSamples(rt, &mustRead(rt, record(rt, testInfo, expected)).SampleLog)
		if len(actual) != len(expected) {
			rt.Fatalf("%d samples came back as %d", len(expected), len(actual))
		}
		for i := range expected {
			if !reflect.DeepEqual(actual[i], expected[i]) {
				rt.Fatalf("sample %d differs; is a field missing from schema.go?\n actual %+v\nexpected %+v", i, actual[i], expected[i])
			}
		}
	})
}

func TestEveryFieldOfInfoIsStored(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		var expected sample.Info
		for field, v := range reflect.ValueOf(&expected).Elem().Fields() {
			if field.Name != "StartTime" && field.Name != "Topology" {
				v.Set(mutate(rt, v, field.Name))
			}
		}
		expected.Topology = topology.Uniform(2, 2, 2)
		expected.Topology.Model, expected.Topology.Offline = "a model", []int{9}
		if rapid.Bool().Draw(rt, "started") {
			expected.StartTime = time.Unix(1_800_000_000, 123_456_789).UTC()
		}
		if actual := mustRead(rt, record(rt, expected, nil)).Info; !reflect.DeepEqual(actual, expected) {
			rt.Fatalf("actual %+v\nexpected %+v", actual, expected)
		}
	})
}

func TestColumnsHaveDistinctNames(t *testing.T) {
	names := listColumnNames()
	slices.Sort(names)
	if distinct := slices.Compact(slices.Clone(names)); len(distinct) != len(names) {
		t.Errorf("a name is used twice in %v", names)
	}
}

func TestEverySampleIsSeekable(t *testing.T) {
	expected := generateSamples(2*keyDistance + 50)
	r := mustRead(t, record(t, testInfo, expected))
	rapid.Check(t, func(rt *rapid.T) {
		i := rapid.IntRange(0, len(expected)-1).Draw(rt, "number")
		offset := time.Duration(rapid.Int64Range(0, int64(sampleInterval-1)).Draw(rt, "late"))
		if found, err := r.Find(expected[i].At + offset); found != i || err != nil {
			rt.Fatalf("found %d (%v), expected %d", found, err, i)
		}
		if actual, err := r.NewCursor(i).Next(); err != nil || !reflect.DeepEqual(actual, expected[i]) {
			rt.Fatalf("actual %+v (%v)\nexpected %+v", actual, err, expected[i])
		}
	})
	if found, _ := r.Find(-time.Hour); found != 0 {
		t.Errorf("a time before the start found sample %d", found)
	}
}

// renameColumn returns a recording in which one column has another name, as if the writer had had a
// field that this program lacks, and lacked one that it has.
func renameColumn(t *testing.T, data []byte, column string) []byte {
	names := listColumnNames()
	names[slices.Index(names, column)] = "from.the.future"
	payload, err := encodePayload(fileHeader{Info: testInfo, Columns: names})
	if err != nil {
		t.Fatal(err)
	}
	first := mustRead(t, data).blocks[0].offset
	return slices.Concat(appendSignature(nil), encodeBlock(blockHeader{Kind: fileHeaderBlock}, payload),
		encodeBlock(blockHeader{Kind: '?'}, []byte("a kind of block from the future")), data[first:])
}

func TestOtherVersionsColumnsAreTolerated(t *testing.T) {
	samples := generateSamples(30)
	data := record(t, testInfo, samples)

	last := readSamples(t, &mustRead(t, renameColumn(t, data, "workers.cpu_time")).SampleLog)[29]
	expected := slices.Clone(samples[29].Workers)
	for i := range expected {
		expected[i].CPUTime = sample.Unknown
	}
	if !reflect.DeepEqual(last.Workers, expected) {
		t.Errorf("actual %+v\nexpected %+v", last.Workers, expected)
	}

	last = readSamples(t, &mustRead(t, renameColumn(t, data, "pools.settings.queue-limit")).SampleLog)[29]
	if actual := last.Pools[0].Settings[setting.QueueLimit]; actual != setting.Table[setting.QueueLimit].Default {
		t.Errorf("a setting that was not recorded is %d, not its default", actual)
	}
}

func TestAnyZstdToolReadsARecording(t *testing.T) {
	uncompressed, err := decompressor().DecodeAll(record(t, testInfo, generateSamples(30)), nil)
	if err != nil || !bytes.Contains(uncompressed, []byte("workers.cpu_time")) {
		t.Fatalf("decompressing the whole file: %v", err)
	}
	for len(uncompressed) > 0 {
		var item any
		uncompressed, err = cborDecoding.UnmarshalFirst(uncompressed, &item)
		if err != nil {
			t.Fatalf("not a CBOR sequence: %v", err)
		}
	}
}
