package sample

// Kind names a type of source in recordings and reports. Consumers read its Traits instead of
// comparing it.
type Kind string

// The kinds of source.
const (
	Live     Kind = "live"
	Sim      Kind = "sim"
	External Kind = "process"
	Remote   Kind = "remote"
)

// Traits is what a kind of source declares about itself.
type Traits struct {
	Label string // for headers, such as "LIVE"

	Simulated    bool // values are modelled, and the clock has any resolution
	Attached     bool // the process is not tpviz's own, and ran before the first sample
	RunsRealLoad bool // tpviz generates the load in real time, so Pause stops arrivals and --quota applies

	ObservesTasks     bool // every queue, task and steal; otherwise threads, and whatever else is not Unknown
	ObservesTaskNames bool // Worker.Task is empty only for a worker that is in no task
}

var traitsByKind = map[Kind]Traits{
	Live:     {Label: "LIVE", RunsRealLoad: true, ObservesTasks: true, ObservesTaskNames: true},
	Sim:      {Label: "SIMULATED", Simulated: true, ObservesTasks: true, ObservesTaskNames: true},
	External: {Label: "ATTACHED", Attached: true},
	Remote:   {Label: "ATTACHED", Attached: true, ObservesTasks: true},
}

// Traits returns the declaration of k.
func (k Kind) Traits() Traits {
	if traits, ok := traitsByKind[k]; ok {
		return traits
	}
	return Traits{Label: "UNKNOWN SOURCE"}
}
