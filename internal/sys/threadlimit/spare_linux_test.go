package threadlimit

import (
	"testing"
	"testing/fstest"
)

func TestUserSpareCountIncludesTheUsersOtherProcesses(t *testing.T) {
	proc := fstest.MapFS{
		"loadavg":     {Data: []byte("0.10 0.20 0.30 2/575 4242\n")},
		"1/status":    {Data: []byte("Name:\tinit\nUid:\t0\t0\t0\t0\nThreads:\t500\n")},
		"20/status":   {Data: []byte("Name:\ttpviz\nUid:\t1000\t1000\t1000\t1000\nThreads:\t5\n")},
		"self/status": {Data: []byte("Name:\ttpviz\nUid:\t1000\t1000\t1000\t1000\nThreads:\t5\n")},
		"30/status":   {Data: []byte("Name:\tsetuid\nUid:\t1000\t0\t0\t0\nThreads:\t70\n")},
	}
	for _, c := range []struct{ limit, uid, expected int }{{100, 1000, 25}, {50, 1000, 0}, {100, 0, 95}, {60_000, 1000, 59_425}} {
		if count := getUserSpareCount(proc, c.limit, c.uid, 5); count != c.expected {
			t.Errorf("limit %d, uid %d: %d spare, expected %d", c.limit, c.uid, count, c.expected)
		}
	}
}
