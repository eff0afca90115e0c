package live

import (
	"testing"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/scenarios"
)

func TestLimitCountersIncrement(t *testing.T) {
	source := startSource(t, `load = [{rate=200, payload="1KiB", steps=[{fork=64, steps=[{cpu="1us"}]}]}]`, Options{Endless: true})
	source.memory.payloadBytes.Add(scenarios.MaxPayloadBytes)
	source.waitUntil("a payload rejection", func(s *sample.Sample) bool { return s.Limits.PayloadRejections > 0 })
	source.memory.payloadBytes.Add(-scenarios.MaxPayloadBytes)

	const headroom = 63 // enough for an arrival, but not for its 64 children
	source.inFlight.Add(scenarios.MaxInFlight - headroom)
	source.waitUntil("an inlined fork", func(s *sample.Sample) bool { return s.Limits.InlinedForks > 0 })
	source.inFlight.Add(headroom)
	source.waitUntil("a pending rejection", func(s *sample.Sample) bool { return s.Limits.PendingRejections > 0 })
	source.inFlight.Add(-scenarios.MaxInFlight)
}
