package sample

import "time"

// Event is something that a pool did, or that was done to it.
type Event struct {
	At       time.Duration `cbor:"At"`
	Kind     EventKind     `cbor:"Kind"`
	Pool     int           `cbor:"Pool"`
	CPU      int           `cbor:"CPU"`    // ID, or Unknown
	Worker   int           `cbor:"Worker"` // or Unknown
	OtherID  int           `cbor:"Other"`  // the second worker or CPU, or Unknown
	Duration Nanos         `cbor:"Took"`
	Text     string        `cbor:"Text"`
}

// NewEvent returns an event that involves no worker.
func NewEvent(at time.Duration, kind EventKind, poolIndex, cpuID int, text string) Event {
	return Event{At: at, Kind: kind, Pool: poolIndex, CPU: cpuID, Worker: Unknown, OtherID: Unknown, Duration: Unknown, Text: text}
}

// EventKind says what happened. Recordings store the numbers, so new kinds go last.
type EventKind uint8

// The kinds of event.
const (
	EventNote     EventKind = iota // Text
	EventChanged                   // Text is the change, such as "max-threads 8 → 4"
	EventInjected                  // Text is what was injected, on CPU
	EventBlocked                   // Worker blocked and no filler was released; Text may say why
	EventFiller                    // Worker blocked; filler OtherID was released after Duration
	EventResumed                   // Worker resumed after Duration
	EventHeld                      // Worker was held at a safe point
	EventStarted                   // Worker was created
	EventRetired                   // Worker exited after idling, or to fit max threads
	EventDied                      // Worker was killed by its task, and OtherID replaced it
	EventStole                     // Worker on CPU took a task from CPU OtherID; only in slow motion
	EventDecision                  // Text explains one scheduling decision; only in slow motion
)
