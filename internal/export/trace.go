package export

import (
	"bufio"
	"encoding/json"
	"math"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
)

// traceEvent is an event of Chrome's Trace Event Format. Times are in microseconds.
type traceEvent struct {
	Phase    string    `json:"ph"`
	Name     string    `json:"name"`
	Category string    `json:"cat,omitempty"`
	PID      int       `json:"pid"`
	TID      int       `json:"tid"`
	At       float64   `json:"ts"`
	Duration *float64  `json:"dur,omitempty"`
	Scope    string    `json:"s,omitempty"`  // of an instant
	Flow     int       `json:"id,omitempty"` // joins the ends of a flow
	Binding  string    `json:"bp,omitempty"`
	Args     eventArgs `json:"args,omitzero"`
}

type eventArgs struct {
	Name      string   `json:"name,omitempty"`
	SortIndex int      `json:"sort_index,omitempty"`
	Value     *float64 `json:"value,omitempty"`
	Tasks     int64    `json:"tasks,omitempty"`
	BlockedAt string   `json:"stuck,omitempty"`
	Pool      string   `json:"pool,omitempty"`
	Evidence  string   `json:"evidence,omitempty"`
	Advice    string   `json:"advice,omitempty"`
}

// track is a row of the trace: a thread, in the format's terms.
type track struct{ pid, tid int }

// traceWriter streams events as the elements of a JSON array.
type traceWriter struct {
	out      *bufio.Writer
	err      error
	started  bool
	lastID   int
	counters map[counter]float64
}

type counter struct {
	pid  int
	name string
}

func toMicroseconds(d time.Duration) float64 { return float64(d) / 1000 }

func (t *traceWriter) writeEvent(target track, e traceEvent) {
	e.PID, e.TID = target.pid, target.tid
	line, err := json.Marshal(e)
	if t.started {
		_, _ = t.out.WriteString(",\n") // the next Write or Flush fails too
	}
	t.started = true
	if err == nil {
		_, err = t.out.Write(line)
	}
	if t.err == nil {
		t.err = err
	}
}

// newID allocates from one sequence for processes, threads and flows, because viewers treat a thread with a
// process's ID as its main thread.
func (t *traceWriter) newID() int {
	t.lastID++
	return t.lastID
}

func (t *traceWriter) newGroup(name string) int {
	pid := t.newID()
	t.writeEvent(track{pid, pid}, traceEvent{Phase: "M", Name: "process_name", Args: eventArgs{Name: name}})
	t.writeEvent(track{pid, pid}, traceEvent{Phase: "M", Name: "process_sort_index", Args: eventArgs{SortIndex: pid}})
	return pid
}

func (t *traceWriter) newTrack(pid int, name string) track {
	target := track{pid, t.newID()}
	t.writeEvent(target, traceEvent{Phase: "M", Name: "thread_name", Args: eventArgs{Name: name}})
	t.writeEvent(target, traceEvent{Phase: "M", Name: "thread_sort_index", Args: eventArgs{SortIndex: target.tid}})
	return target
}

func (t *traceWriter) writeSlice(target track, category, name string, from, to time.Duration, a eventArgs) {
	t.writeEvent(target, traceEvent{Phase: "X", Category: category, Name: name, At: toMicroseconds(from), Duration: new(toMicroseconds(to - from)), Args: a})
}

// writeCounter writes a counter's value at a time, if it changed.
func (t *traceWriter) writeCounter(pid int, name string, at time.Duration, value float64) {
	value = math.Round(value*1e6) / 1e6
	last, started := t.counters[counter{pid, name}]
	if !isKnown(value) {
		value = sample.Unknown // a counter has no gaps, and would otherwise keep its last value
	}
	if started && last == value || !started && value == sample.Unknown {
		return
	}
	t.counters[counter{pid, name}] = value
	t.writeEvent(track{pid, pid}, traceEvent{Phase: "C", Name: name, At: toMicroseconds(at), Args: eventArgs{Value: &value}})
}
