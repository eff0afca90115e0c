package threadlimit

import (
	"errors"
	"testing"
)

func TestTaskSpareCountFollowsTheSysctl(t *testing.T) {
	for _, c := range []struct {
		sysctls               map[string]uint32
		threadCount, expected int
	}{
		{map[string]uint32{"kern.num_taskthreads": 2048, "kern.num_threads": 10240}, 8, 2040},
		{map[string]uint32{"kern.num_taskthreads": 4096, "kern.num_threads": 20480}, 96, 4000},
		{map[string]uint32{"kern.num_taskthreads": 2048}, 3000, 0},
		{nil, 48, 2000},
	} {
		readSysctl := func(name string) (uint32, error) {
			if value, ok := c.sysctls[name]; ok {
				return value, nil
			}
			return 0, errors.ErrUnsupported
		}
		if count := getTaskSpareCount(readSysctl, c.threadCount); count != c.expected {
			t.Errorf("%v with %d threads: %d spare, expected %d", c.sysctls, c.threadCount, count, c.expected)
		}
	}
}
