// Package report summarizes a run as JSON and as text.
package report

import (
	"cmp"
	"encoding/json"
	"io"
	"math"
	"strconv"

	"github.com/tpviz/tpviz/internal/sample"
)

// NullableFloat is a number, or NaN if it is unknown, which JSON shows as null.
type NullableFloat float64

// Known reports whether f was measured.
func (f NullableFloat) Known() bool { return !math.IsNaN(float64(f)) && !math.IsInf(float64(f), 0) }

// FormatDecimal writes a count in full, anything else to nine decimal places at most, and unknown as "".
func (f NullableFloat) FormatDecimal() string {
	if !f.Known() {
		return ""
	}
	n := float64(f)
	if math.Abs(n) < 1e6 {
		n = math.Round(n*1e9) / 1e9
	}
	return strconv.FormatFloat(n, 'f', -1, 64)
}

// MarshalJSON writes unknown as null.
func (f NullableFloat) MarshalJSON() ([]byte, error) {
	return []byte(cmp.Or(f.FormatDecimal(), "null")), nil
}

// UnmarshalJSON reads null as unknown.
func (f *NullableFloat) UnmarshalJSON(text []byte) error {
	*f = NullableFloat(math.NaN())
	return json.Unmarshal(text, (*float64)(f))
}

// Report summarizes a run or a part of one. docs/findings.md describes its JSON.
type Report struct {
	Source    sample.Kind   `json:"source"`
	Simulated bool          `json:"simulated"`
	Name      string        `json:"name"`
	Variant   string        `json:"variant,omitempty"`
	Machine   string        `json:"machine,omitempty"`
	PID       int           `json:"pid,omitempty"`
	Seed      uint64        `json:"seed"`
	CPUs      int           `json:"cpus"` // allowed
	Seconds   NullableFloat `json:"seconds"`

	// MeasuredSeconds is the part of Seconds in which tasks arrived. Throughput, CPUs used and means cover it.
	MeasuredSeconds NullableFloat `json:"measured_seconds"`

	TaskStats
	WorkerStats
	Steals           NullableFloat            `json:"steals"`
	StealsByDistance map[string]NullableFloat `json:"steals_by_distance"`
	CPUsUsed         NullableFloat            `json:"cpus_used"`
	CPUSeconds       NullableFloat            `json:"cpu_seconds"` // over all of Seconds
	CPUsUsedByOthers NullableFloat            `json:"cpus_used_by_others"`
	RunQueueSeconds  NullableFloat            `json:"run_queue_seconds"`
	FrozenSeconds    NullableFloat            `json:"frozen_seconds"` // by the quota; no part of RunQueueSeconds
	Switches         NullableFloat            `json:"switches"`
	Migrations       NullableFloat            `json:"migrations"`
	MemoryBytes      Gauge                    `json:"memory_bytes"`
	Quota            *Quota                   `json:"quota"`
	Findings         []Finding                `json:"findings"`
	Inconclusive     string                   `json:"inconclusive,omitempty"` // why a finding may be missing
	LoweredSettings  []string                 `json:"lowered_settings,omitempty"`

	Runtime     *Runtime      `json:"runtime"` // nil unless the process is uninstrumented
	Unavailable []Unavailable `json:"unavailable"`
	Checked     []string      `json:"checked,omitempty"` // see diagnose.Coverage
	BlindSpots  []string      `json:"blind_spots,omitempty"`

	Listeners     []Listener    `json:"listeners"`
	Resources     []Resource    `json:"resources"`
	Pools         []Pool        `json:"pools"`
	Loads         []Load        `json:"loads"`
	Locks         []Lock        `json:"locks"`
	Workers       []Worker      `json:"workers,omitempty"` // of an attached process, busiest first
	EventsDropped NullableFloat `json:"events_dropped"`
}

// TaskStats holds task outcomes, throughput and durations.
type TaskStats struct {
	Tasks      Tasks           `json:"tasks"`
	Throughput NullableFloat   `json:"throughput"`
	Requests   Requests        `json:"requests"`
	Goodput    NullableFloat   `json:"goodput"` // requests a second that succeeded within their timeout
	QueueWait  DurationSummary `json:"queue_wait_ms"`
	Run        DurationSummary `json:"run_ms"`
	Latency    DurationSummary `json:"latency_ms"`
}

// Tasks accounts for every task: Submitted is the sum of the others.
type Tasks struct {
	Submitted NullableFloat `json:"submitted"`
	Completed NullableFloat `json:"completed"`
	Failed    NullableFloat `json:"failed"`
	Rejected  NullableFloat `json:"rejected"`
	Cancelled NullableFloat `json:"cancelled"`
	Pending   NullableFloat `json:"pending"`
}

// Gauge summarizes a value that was read at each sample.
type Gauge struct {
	Mean NullableFloat `json:"mean"`
	Peak NullableFloat `json:"peak"`
}

// WorkerStats holds the thread and queue statistics of one pool or of all pools.
type WorkerStats struct {
	Threads       Threads                  `json:"threads"`
	Queued        Gauge                    `json:"queued"`
	Running       Gauge                    `json:"running"`
	Blocked       Gauge                    `json:"blocked"`
	Idle          Gauge                    `json:"idle"`
	Overshoot     Gauge                    `json:"overshoot"`
	Fillers       NullableFloat            `json:"fillers"`
	Wakeups       NullableFloat            `json:"wakeups"`
	FutileWakeups NullableFloat            `json:"futile_wakeups"`
	WaitSeconds   map[string]NullableFloat `json:"wait_seconds_by_cause"`
}

// Threads counts threads.
type Threads struct {
	Created NullableFloat `json:"created"`
	Peak    NullableFloat `json:"peak"`
	Mean    NullableFloat `json:"mean"`
	Alive   NullableFloat `json:"alive"`
	Exited  NullableFloat `json:"exited"`
	Died    NullableFloat `json:"died"`
}

// Quota holds the CPU quota and its throttling statistics.
type Quota struct {
	CPUs             NullableFloat `json:"cpus"`
	Periods          NullableFloat `json:"periods"`
	ThrottledPeriods NullableFloat `json:"throttled_periods"`
	ThrottledSeconds NullableFloat `json:"throttled_seconds"`
	CPUsUsed         NullableFloat `json:"cpus_used"`
	PeriodMS         NullableFloat `json:"period_ms"`
	Group            string        `json:"cgroup"`
	Inherited        bool          `json:"inherited"`
	Removed          bool          `json:"removed,omitempty"` // it no longer applied at the end
}

// Finding is a finding that fired during the run.
type Finding struct {
	ID       string        `json:"id"`
	Title    string        `json:"title"`
	Pool     string        `json:"pool,omitempty"` // absent if the finding is about the whole process
	Evidence string        `json:"evidence"`
	Advice   string        `json:"advice"`
	First    NullableFloat `json:"first_seconds"`
	Last     NullableFloat `json:"last_seconds"`
}

// Pool is a thread pool or, in an uninstrumented process, a group of threads with one name.
type Pool struct {
	Name     string            `json:"name"`
	Design   string            `json:"design,omitempty"`
	Settings map[string]string `json:"settings"` // as they were at the end; nil if unknown
	Pinning  string            `json:"pinning"`
	Executor *Executor         `json:"executor,omitempty"`
	Waits    []Wait            `json:"waits"` // when the pool had the most waiters
	TaskStats
	WorkerStats
}

// Load is one class of tasks.
type Load struct {
	Name     string `json:"name"`
	Pool     string `json:"pool"`
	Injected bool   `json:"injected"`
	TaskStats
}

// Lock is a lock that tasks share.
type Lock struct {
	Name     string        `json:"name"`
	Acquired NullableFloat `json:"acquired"`
	HoldMS   NullableFloat `json:"hold_ms"` // mean
	WaitMS   NullableFloat `json:"wait_ms"` // mean
}

// Worker is one thread, over the time in which it was seen.
type Worker struct {
	TID        NullableFloat `json:"tid"`
	Name       string        `json:"name"`
	Pool       string        `json:"pool"`
	State      string        `json:"state"`
	CPU        NullableFloat `json:"cpu"`
	Seconds    NullableFloat `json:"seconds"`
	CPUsUsed   NullableFloat `json:"cpus_used"`
	RunQueue   NullableFloat `json:"run_queue_share"`
	Frozen     NullableFloat `json:"frozen_share"`
	Voluntary  NullableFloat `json:"voluntary_switches"`
	Preempted  NullableFloat `json:"involuntary_switches"`
	Migrations NullableFloat `json:"migrations"`
}

// WriteJSON writes the report as one indented object.
func (r *Report) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}
