//go:build !linux

package traced

import (
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/schedule"
)

type tracer struct{}

func (tracer) update(_ sample.Info, _ *sample.Sample, isRequested bool) (*schedule.Batch, *sample.Unavailable) {
	if !isRequested {
		return nil, nil
	}
	return nil, &sample.Unavailable{Reason: "only Linux reports each thread switch", Remedy: "tpviz --sim laptop"}
}

func (tracer) stop() {}

func (tracer) flush() *schedule.Batch { return nil }
