package cpuclock

import (
	"golang.org/x/sys/unix"

	"github.com/tpviz/tpviz/internal/sample"
)

func readClock(id int, scope int32) sample.Nanos {
	var now unix.Timespec
	if unix.ClockGettime(^int32(id)<<3|scope, &now) != nil {
		return sample.Unknown
	}
	return sample.Nanos(now.Nano())
}
