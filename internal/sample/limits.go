package sample

// Limits records where tpviz's own limits, not the pool's settings, changed a scenario.
type Limits struct {
	MaxPayloadBytes Count `cbor:"MaxPayloadBytes"`
	MaxPendingTasks Count `cbor:"MaxPendingTasks"`

	PayloadRejections Count `cbor:"PayloadRejections"` // arrivals rejected at MaxPayloadBytes
	PendingRejections Count `cbor:"PendingRejections"` // arrivals rejected at MaxPendingTasks
	InlinedForks      Count `cbor:"InlinedForks"`      // children run in their parent at MaxPendingTasks

	RefusedChanges Count  `cbor:"RefusedChanges"` // timed changes that were not applied
	LastRefusal    string `cbor:"LastRefusal"`    // the error of the latest of them

	ClientLag Nanos `cbor:"ClientLag"` // how late a live source is in processing its clients' timeouts and retries

	LoweredSettings []LoweredSetting `cbor:"LoweredSettings"`
}

// LoweredSetting is a setting that is lower than the scenario requested.
type LoweredSetting struct {
	Pool      int    `cbor:"Pool"`
	Name      string `cbor:"Name"`
	Requested Count  `cbor:"Requested"`
	Value     Count  `cbor:"Value"`
	BySystem  bool   `cbor:"BySystem"` // to fit the operating system's thread limit; otherwise, tpviz's range
}
