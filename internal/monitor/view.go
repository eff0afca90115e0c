package monitor

import (
	"time"

	"github.com/tpviz/tpviz/internal/analysis/diagnose"
	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/schedule"
)

// View is the immutable state that the dashboard renders.
type View struct {
	Info   sample.Info // in a replay, Capabilities is the zero value
	Replay bool

	// The state at time At.
	Model    *metrics.Model // nil before the first sample
	Findings []diagnose.Finding

	// Schedule is what has been traced, or nil. In a replay it is loaded after SetTracing(true).
	Schedule *schedule.History

	Oldest, At, Newest time.Duration // on the source's clock
	Marks              []Mark        // from Oldest to Newest; incomplete while a replay is being indexed

	Paused  bool
	Rewound bool    // newer samples are not being shown
	Speed   float64 // of playback, or of a simulation; +Inf is as fast as possible

	Ended bool  // the source has finished or failed, or a replay is at its end
	Err   error // the failure

	Recording string // the file being recorded to
	RecordErr error  // the error that stopped the recording

	Notice Notice
}

// Mark is a jump target on the timeline.
type Mark struct {
	At   time.Duration
	Kind MarkKind
	Text string // not yet safe for a terminal
}

// MarkKind is the type of event at a Mark.
type MarkKind uint8

// The kinds of mark.
const (
	MarkFinding MarkKind = iota // a finding began
	MarkChange                  // a setting changed, or something was injected
)

// Notice is the result of the latest control request. It is new when Seq changes.
type Notice struct {
	Seq    int
	Text   string
	Failed bool
}
