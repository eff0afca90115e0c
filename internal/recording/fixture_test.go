package recording

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/internal/testutil/cbortest"
)

// The fixtures are from runs of the dashboard: v1-live on a real pool, with injections and a change, and v1-sim
// under a simulated quota, ending in single steps. Each has a JSON file of its expected contents. Never regenerate
// them: they represent users' existing files.

// recordingSummary holds a recording's Info, last sample and event counts, with enumerations by name.
type recordingSummary struct {
	Samples  int
	Info     sample.Info
	Last     sample.Sample
	Settings map[string]string
	States   []string
	Events   map[string]int
}

func summarizeRecording(t *testing.T, path string) recordingSummary {
	r, err := Open(path)
	if err != nil || r.Truncated {
		t.Fatalf("%s: cut, or %v", path, err)
	}
	defer r.Close()
	samples := readSamples(t, &r.SampleLog)
	g := recordingSummary{Samples: len(samples), Info: r.Info, Last: *samples[len(samples)-1], Settings: map[string]string{}, Events: map[string]int{}}
	for id, value := range g.Last.Pools[0].Settings {
		g.Settings[setting.ID(id).String()] = setting.ID(id).Format(value)
	}
	g.Last.Pools[0].Settings = nil // its order is free to change
	for _, w := range g.Last.Workers {
		g.States = append(g.States, w.State.String())
	}
	kinds := map[sample.EventKind]string{
		sample.EventNote: "note", sample.EventChanged: "changed", sample.EventInjected: "injected", sample.EventBlocked: "blocked",
		sample.EventFiller: "filler", sample.EventResumed: "resumed", sample.EventHeld: "held", sample.EventStarted: "started",
		sample.EventRetired: "retired", sample.EventDied: "died", sample.EventStole: "stole", sample.EventDecision: "decision",
	}
	for _, s := range samples {
		for _, e := range s.Events {
			g.Events[kinds[e.Kind]]++
		}
	}
	return g
}

// flattenJSON is cbortest.Flatten for a fixture's JSON, whose keys are the names in the cbor tags.
func flattenJSON(t *testing.T, text []byte) map[string]string {
	scalars := map[string]string{}
	var walk func(path string, raw json.RawMessage)
	walk = func(path string, raw json.RawMessage) {
		var object map[string]json.RawMessage
		var array []json.RawMessage
		if json.Unmarshal(raw, &object) != nil && json.Unmarshal(raw, &array) != nil {
			scalars[path] = string(raw)
		}
		for key, value := range object {
			walk(path+"."+key, value)
		}
		for i, value := range array {
			walk(fmt.Sprint(path, ".", i), value)
		}
	}
	walk("", bytes.TrimSpace(text))
	if len(scalars) < 100 {
		t.Fatalf("only %d values in %.100s", len(scalars), text)
	}
	return scalars
}

// normalizeScalar removes the differences between JSON and CBOR diagnostic notation.
func normalizeScalar(scalar string) string {
	if scalar == `"0001-01-01T00:00:00Z"` { // CBOR encodes the zero time as null, which has no entry
		return ""
	}
	var text string
	if json.Unmarshal([]byte(scalar), &text) == nil {
		return strconv.Quote(text)
	}
	return strings.TrimSuffix(scalar, ".0")
}

func TestHeaderFieldsHaveTags(t *testing.T) { cbortest.RequireTags(t, reflect.TypeFor[fileHeader]()) }

func TestVersion1FixturesDecodeUnchanged(t *testing.T) {
	for _, name := range []string{"v1-live.tpviz", "v1-sim.tpviz"} {
		path := filepath.Join("testdata", name)
		now, err := cborEncoding.Marshal(summarizeRecording(t, path))
		if err != nil {
			t.Fatal(err)
		}
		then, err := os.ReadFile(strings.TrimSuffix(path, Extension) + ".json")
		if err != nil {
			t.Fatal(err)
		}
		actual := cbortest.Flatten(t, now) // it may have gained fields
		for field, expected := range flattenJSON(t, then) {
			if normalizeScalar(actual[field]) != normalizeScalar(expected) {
				t.Errorf("%s: %s is %q, and was %s", name, field, actual[field], expected)
			}
		}
	}
}
