package metrics

import (
	"fmt"
	"strconv"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/units"
)

// Event is an entry of the log.
type Event struct {
	sample.Event
	PoolName string // empty where there is only one pool
}

// ListEvents returns the events of s, with their pool names.
func ListEvents(s *sample.Sample) []Event {
	events := make([]Event, len(s.Events))
	for i, e := range s.Events {
		events[i].Event = e
		if len(s.Pools) > 1 && e.Pool >= 0 && e.Pool < len(s.Pools) && e.Kind != sample.EventNote {
			events[i].PoolName = s.Pools[e.Pool].Name
		}
	}
	return events
}

// IsChange reports whether e is a setting change or an injection.
func (e Event) IsChange() bool {
	return e.Kind == sample.EventChanged || e.Kind == sample.EventInjected
}

func (m *Model) logEvents(previous, s *sample.Sample) {
	m.headline.trackInjection(s)
	for _, entry := range ListEvents(s) {
		m.Events.push(entry)
		m.headline.offer(entry, s)
		if entry.IsChange() {
			marker := Marker{At: entry.At, Kind: entry.Kind, Text: units.SanitizeText(entry.Text)}
			m.Markers.push(marker)
			m.change.addMarker(marker, previous, s)
		}
	}
}

// Describe returns a one-line description of e that is safe for a terminal.
func (e Event) Describe() string {
	text := e.describeKind()
	if e.CPU >= 0 && e.Kind != sample.EventChanged && e.Kind != sample.EventNote && e.Kind != sample.EventDecision {
		text = "cpu " + strconv.Itoa(e.CPU) + ": " + text
	}
	if e.PoolName != "" {
		text = e.PoolName + ": " + text
	}
	return units.SanitizeText(text)
}

func (e Event) describeKind() string {
	worker := formatID("worker", e.Worker)
	after, reason := "", ""
	if e.Duration > 0 {
		after = " after " + units.FormatDuration(time.Duration(e.Duration))
	}
	if e.Text != "" {
		reason = ": " + e.Text
	}
	switch e.Kind {
	case sample.EventChanged:
		return "changed " + e.Text
	case sample.EventInjected:
		return "injected " + e.Text
	case sample.EventBlocked:
		return worker + " blocked; no filler released" + reason
	case sample.EventFiller:
		return fmt.Sprintf("%s blocked; released %s%s", worker, formatID("filler", e.OtherID), after)
	case sample.EventResumed:
		return worker + " resumed" + after
	case sample.EventHeld:
		return worker + " held: the active limit is reached"
	case sample.EventStarted:
		return worker + " started" + reason
	case sample.EventRetired:
		return worker + " retired" + reason
	case sample.EventDied:
		if e.OtherID < 0 {
			return worker + " was killed by its task"
		}
		return fmt.Sprintf("%s was killed by its task; worker %d replaced it", worker, e.OtherID)
	case sample.EventStole:
		return worker + " stole a task from " + formatID("cpu", e.OtherID)
	default:
		return e.Text
	}
}

func formatID(noun string, id int) string {
	if id < 0 {
		return "a " + noun
	}
	return noun + " " + strconv.Itoa(id)
}
