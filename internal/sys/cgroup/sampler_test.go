package cgroup

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/tpviz/tpviz/internal/sample"
)

const period = 100 * time.Millisecond

// fakeKernel is a v2 hierarchy with the process in /pod/app. Both groups use one CPU for the first half of
// each period. throttledGroup is throttled in every third period.
type fakeKernel struct {
	sync.Mutex
	origin         time.Time // of the periods
	limits         fileContents
	throttledGroup string
	readCount      int
}

func (k *fakeKernel) Open(name string) (fs.File, error) {
	k.Lock()
	defer k.Unlock()
	k.readCount++
	age := time.Since(k.origin)
	periods := age / period
	throttled := periods / 3
	if path.Base(path.Dir(name)) != k.throttledGroup {
		throttled = 0
	}
	tree := fileContents{"proc/self/mountinfo": mountV2, "proc/7/cgroup": "0::/pod/app\n", "sys/fs/cgroup/pod/app/cgroup.procs": "7"}
	maps.Copy(tree, k.limits)
	if path.Base(name) == "cpu.stat" {
		used := periods*period/2 + min(age%period, period/2)
		tree[name] = fmt.Sprintf("usage_usec %d\nnr_periods %d\nnr_throttled %d\nthrottled_usec %d\n", used.Microseconds(), periods, throttled, throttled*50000)
	}
	return tree.toFS().Open(name)
}

func (k *fakeKernel) setLimit(group, text string) {
	k.Lock()
	defer k.Unlock()
	k.limits["sys/fs/cgroup/"+group+"/cpu.max"] = text
}

func (k *fakeKernel) resetReadCount() int {
	k.Lock()
	defer k.Unlock()
	reads := k.readCount
	k.readCount = 0
	return reads
}

func TestSinglePeriodsAtAnyPhaseAndRefresh(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		phase := time.Duration(rapid.Int64Range(0, int64(period)-1).Draw(t, "phase"))
		refresh := rapid.SampledFrom([]time.Duration{30 * time.Millisecond, period, time.Second}).Draw(t, "refresh")
		rapid.SyncTest(t, func(t *rapid.T) {
			start := time.Now()
			k := &fakeKernel{origin: start.Add(-time.Hour - phase), limits: fileContents{}, throttledGroup: "app"}
			k.setLimit("pod/app", "50000 100000")
			s := Open(k).Watch(7, start)
			defer s.Close()
			var ended []sample.Period
			var quota *sample.Quota
			for time.Since(start) < 3*time.Second {
				time.Sleep(refresh)
				quota = s.Sample()
				ended = append(ended, quota.Ended...)
			}
			if len(ended) != 30 || quota.Periods != 30 || quota.ThrottledPeriods != 10 || quota.Throttled != 500e6 || quota.Pressure != sample.Unknown {
				t.Fatalf("%d periods ended, and the totals are %+v", len(ended), quota)
			}
			for i, p := range ended[5:] {
				number := i + 6
				late := p.End + phase - time.Duration(number)*period
				if late < 0 || late > period/50 || p.WasThrottled != (number%3 == 0) || p.Used < 48e6 || p.Used > 52e6 {
					t.Fatalf("period %d = %+v, seen %s late", number, p, late)
				}
			}
		})
	})
}

func TestSamplerSelectsThrottlingLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := &fakeKernel{origin: time.Now(), limits: fileContents{}, throttledGroup: "pod"}
		s := Open(k).Watch(7, time.Now())
		defer s.Close()
		sampleFor := func(d time.Duration) (quota *sample.Quota) {
			for range d / period {
				time.Sleep(period)
				quota = s.Sample()
			}
			return quota
		}
		expectIdle := func() {
			t.Helper()
			quota := sampleFor(time.Second)
			k.resetReadCount()
			time.Sleep(time.Minute)
			if quota != nil || k.resetReadCount() != 0 {
				t.Fatalf("without a limit there is %+v, or polling continues", quota)
			}
		}
		expectIdle()

		k.setLimit("pod/app", "50000 100000")
		k.setLimit("pod", "200000 100000")
		quota := sampleFor(period)
		if quota.Group != "/pod/app" || quota.Periods != 0 {
			t.Fatalf("at first: %+v, expected the tightest, counted from 0", quota)
		}
		before := sampleFor(2 * time.Second)
		if before.Group != "/pod" || !before.Inherited || before.ThrottledPeriods == 0 || before.Periods != 20 {
			t.Fatalf("while only the parent throttles: %+v", before)
		}
		k.setLimit("pod", "25000 100000")
		quota = sampleFor(time.Second)
		if quota.CPUs != 0.25 || quota.Periods != before.Periods+10 {
			t.Fatalf("after a change: %+v", quota)
		}
		k.setLimit("pod", "max 100000")
		k.setLimit("pod/app", "max 100000")
		expectIdle()
	})
}

func TestLateReadingKeepsCountsAndLeavesUsageUnknown(t *testing.T) {
	var tracker periodTracker
	tracker.reset(Counters{10, 1, 0, 0}, 0)
	tracker.record(Counters{14, 3, 90e6, 200e6}, 4*period, period)
	throttled := 0
	for i, p := range tracker.ended {
		if p.WasThrottled {
			throttled++
		}
		if p.Used != sample.Unknown || p.End != time.Duration(i+1)*period {
			t.Errorf("period %d = %+v", i, p)
		}
	}
	if len(tracker.ended) != 4 || throttled != 2 || tracker.total != (Counters{4, 2, 90e6, 200e6}) {
		t.Errorf("tracker = %+v", tracker)
	}
}
