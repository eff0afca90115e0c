package sample

import (
	"context"
	"time"

	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/topology"
)

// Source produces samples and takes commands.
type Source interface {
	Info() Info

	// Next waits about one interval and returns the state then. It returns sooner once a command
	// has taken effect, and the first call returns at once. After the last sample it returns io.EOF.
	// One goroutine calls it.
	Next(ctx context.Context, interval time.Duration) (*Sample, error)

	// Send applies a command. It returns promptly, and is safe to call concurrently with Next.
	Send(Command) error

	// Close stops the source promptly, even with blocked tasks. It is safe to call twice.
	Close() error
}

// Info holds the constant properties of a source.
type Info struct {
	Kind         Kind               `cbor:"Kind"`
	Name         string             `cbor:"Name"`    // the scenario or the program
	Variant      string             `cbor:"Variant"` // of the scenario; empty for the default
	Machine      string             `cbor:"Machine"` // the simulated machine's name
	PID          int                `cbor:"PID"`     // 0 if simulated
	Seed         uint64             `cbor:"Seed"`
	StartTime    time.Time          `cbor:"Started"` // zero if simulated
	Topology     *topology.Topology `cbor:"Topology"`
	Capabilities Capabilities       `cbor:"Can"`
}

// Capabilities declares which commands a source accepts.
type Capabilities struct {
	Set          bool `cbor:"Set"`
	Inject       bool `cbor:"Inject"`
	SetQuota     bool `cbor:"SetQuota"`
	ControlClock bool `cbor:"Pace"` // Pause, Step and SetSpeed: the clock is simulated
}

// Command asks a source to do one thing. It is plain data, so that it can cross a socket.
type Command struct {
	Type      CommandType   `cbor:"Do"`
	Pool      int           `cbor:"Pool"`
	Setting   setting.ID    `cbor:"Setting"`
	Value     setting.Value `cbor:"Value"`
	Injection Injection     `cbor:"Injection"`
	CPU       int           `cbor:"CPU"` // ID; Unknown lets the source choose
	Worker    int           `cbor:"Worker"`
	Argument  float64       `cbor:"Amount"`
	Resource  int           `cbor:"Resource"` // index in Sample.Resources
	Text      string        `cbor:"Text"`
}

// CommandType selects the operation of a Command.
type CommandType uint8

// The commands, with the fields that each uses.
const (
	Set        CommandType = iota // Pool, Setting, Value
	Inject                        // Pool, Injection, CPU
	SetQuota                      // Argument in CPUs
	Pause                         // stop the source's clock: a simulation's, or arrivals around Ctrl-Z
	Resume                        // undo Pause
	Step                          // one scheduling decision
	SetSpeed                      // Argument in simulated seconds a second; +Inf is as fast as possible
	Focus                         // Pool, Worker: fill in that worker's BlockedAt; Unknown clears the focus
	SetPermits                    // Resource, Value; a source that runs a scenario accepts it
	Annotate                      // Pool, Text: record a change in a scenario's load as an event
	Trace                         // Argument: 1 to fill in Sample.Schedule, 0 to stop
)
