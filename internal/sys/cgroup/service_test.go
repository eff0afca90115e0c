package cgroup

import (
	"maps"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
)

// fillAfterChange applies changes to root, waits for a rescan, and returns a sample of the threads tids.
func fillAfterChange(s *Sampler, root fstest.MapFS, changes fileContents, tids ...int) *sample.Sample {
	s.mu.Lock()
	maps.Copy(root, changes.toFS())
	s.mu.Unlock()
	time.Sleep(rescanInterval)
	next := new(sample.Sample)
	for _, tid := range tids {
		next.Workers = append(next.Workers, sample.Worker{TID: tid})
	}
	s.Fill(next)
	return next
}

func TestSamplerFollowsThreadsBetweenGroups(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root := fileContents{
			"proc/self/mountinfo": mountV2, "proc/7/cgroup": "0::/", "proc/8/cgroup": "0::/a", "sys/fs/cgroup/cgroup.procs": "",
			"sys/fs/cgroup/a/cgroup.procs": "", "sys/fs/cgroup/a/cpu.max": "50000 100000", "sys/fs/cgroup/a/cpu.stat": "nr_periods 0\nnr_throttled 0",
			"sys/fs/cgroup/b/cgroup.procs": "", "sys/fs/cgroup/b/cpu.max": "200000 100000", "sys/fs/cgroup/b/cpu.stat": "nr_periods 90\nnr_throttled 9",
		}.toFS()
		s := Open(root).Watch(7, time.Now())
		defer s.Close()
		if quota := fillAfterChange(s, root, nil, 7, 8).Quota; quota == nil || quota.Group != "/a" {
			t.Fatalf("quota %+v, expected that of thread 8", quota)
		}
		moved := fillAfterChange(s, root, fileContents{"sys/fs/cgroup/a/cpu.stat": "nr_periods 5\nnr_throttled 4", "proc/8/cgroup": "0::/b"}, 7, 8)
		if q := moved.Quota; q.Group != "/b" || q.Periods != 5 || q.ThrottledPeriods != 4 || moved.Events[0].Text != "quota 0.5 → 2" {
			t.Fatalf("after the move: %+v, events %+v", q, moved.Events)
		}
		if lifted := fillAfterChange(s, root, fileContents{"sys/fs/cgroup/b/cpu.max": "max 100000"}, 7, 8); lifted.Quota != nil || len(lifted.Events) != 1 {
			t.Fatalf("after the removal: %+v", lifted)
		}
		if q := fillAfterChange(s, root, fileContents{"proc/8/cgroup": "0::/a"}, 7, 8).Quota; q.ThrottledPeriods != 4 {
			t.Fatalf("after the return: %+v, expected the earlier counts", q)
		}
	})
}

func TestInheritedLimitHasKernelCountsAndOwnThrottledTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root := fileContents{
			"proc/self/mountinfo": mountV2, "proc/7/cgroup": "0::/pod/app", "sys/fs/cgroup/pod/app/cgroup.procs": "7",
			"sys/fs/cgroup/pod/app/cpu.max": "10000 100000", "sys/fs/cgroup/pod/app/cpu.stat": "nr_periods 0\nnr_throttled 0",
			"sys/fs/cgroup/pod/cpu.max": "50000 100000", "sys/fs/cgroup/pod/cpu.stat": "nr_periods 10\nnr_throttled 10\nthrottled_usec 0",
			"sys/fs/cgroup/pod/app/cpu.stat.local": "throttled_usec 1000",
		}.toFS()
		s := Open(root).Watch(7, time.Now())
		defer s.Close()
		q := fillAfterChange(s, root, fileContents{
			"sys/fs/cgroup/pod/cpu.stat": "nr_periods 40\nnr_throttled 40\nthrottled_usec 4000000", "sys/fs/cgroup/pod/app/cpu.stat.local": "throttled_usec 41000",
		}, 7).Quota
		if q.Group != "/pod" || q.Periods != 30 || q.ThrottledPeriods != 30 || q.Throttled != sample.Nanos(40*time.Millisecond) {
			t.Errorf("quota = %+v", q)
		}
	})
}

func TestTargetInAnotherCgroupNamespace(t *testing.T) {
	for name, c := range map[string]struct {
		files         fileContents
		expectedGroup string // "" if hidden
	}{
		"hidden": {fileContents{"proc/self/mountinfo": mountV2}, ""},
		"through the target's root": {fileContents{
			"proc/self/mountinfo": mountV2, "proc/7/mountinfo": "1 1 0:1 /../app /cg ro - cgroup2 cgroup2 rw",
			"proc/7/root/cg/cgroup.procs": "7", "proc/7/root/cg/cpu.max": "50000 100000",
		}, "/../app"},
		"under a mount above the namespace": {fileContents{
			"proc/self/mountinfo": "1 1 0:1 /../.. /cg ro - cgroup2 cgroup2 rw", "proc/self/cgroup": "0::/", "proc/self/stat": "9 (tpviz) R",
			"cg/other/debug/cgroup.threads": "99", "cg/other/app/cgroup.procs": "70", "cg/other/app/cpu.max": "10000 100000",
			"cg/pod/debug/cgroup.threads": "9", "cg/pod/app/cgroup.procs": "7", "cg/pod/cpu.max": "50000 100000",
		}, "/pod"},
	} {
		c.files["proc/7/cgroup"] = "0::/../app"
		s := Open(c.files.toFS()).Watch(7, time.Now())
		quota, isHidden := s.Sample(), len(s.ListUnavailable()) == 1
		s.Close()
		if isHidden != (c.expectedGroup == "") || isHidden != (quota == nil) || quota != nil && quota.Group != c.expectedGroup {
			t.Errorf("%s: quota %+v, unavailable %+v", name, quota, s.ListUnavailable())
		}
	}
}
