//go:build !linux

package cpuclock

import "github.com/tpviz/tpviz/internal/sample"

func readClock(int, int32) sample.Nanos { return sample.Unknown }
