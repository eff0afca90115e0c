package cgroup

import (
	"testing"
	"testing/fstest"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
)

const (
	mountV2     = "30 20 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
	mountHybrid = "35 27 0:31 / /cg/cpuset rw - cgroup cgroup rw,cpuset\n" +
		"36 27 0:32 / /cg/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n" +
		"37 27 0:33 / /cg/unified rw - cgroup2 cgroup2 rw\n"
)

type fileContents map[string]string

func (f fileContents) toFS() fstest.MapFS {
	tree := fstest.MapFS{}
	for name, text := range f {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return tree
}

func TestReadLimitsReturnsLowestVisibleQuotaFirst(t *testing.T) {
	type found struct {
		group     string
		version   int
		inherited bool
		cpus      float64
		burst     sample.Nanos
	}
	cases := map[string]struct {
		files    fileContents
		expected found
	}{
		"v2, on an ancestor": {fileContents{
			"proc/self/mountinfo": mountV2, "proc/7/cgroup": "0::/pod/app:1/leaf\n",
			"sys/fs/cgroup/pod/app:1/leaf/cpu.max": "max 100000\n", "sys/fs/cgroup/pod/app:1/cpu.max": "200000 100000\n",
			"sys/fs/cgroup/pod/cpu.max": "75000 50000\n", "sys/fs/cgroup/pod/cpu.max.burst": "1000\n",
		}, found{"/pod", 2, true, 1.5, 1e6}},
		"v2, at the root of a namespace": {fileContents{
			"proc/self/mountinfo": mountV2, "proc/7/cgroup": "0::/\n", "sys/fs/cgroup/cpu.max": "50000 100000\n",
		}, found{"/", 2, false, 0.5, sample.Unknown}},
		"v2, outside our namespace": {fileContents{
			"proc/self/mountinfo": mountV2, "proc/7/cgroup": "0::/../other\n",
			"sys/fs/cgroup/cpu.max": "50000 100000\n", "sys/fs/other/cpu.max": "50000 100000\n",
		}, found{}},
		"hybrid, with the controller on v1": {fileContents{
			"proc/self/mountinfo": mountHybrid, "proc/7/cgroup": "3:cpuset:/x\n2:cpu,cpuacct:/a\n0::/a\n",
			"cg/cpu,cpuacct/a/cpu.cfs_quota_us": "250000\n", "cg/cpu,cpuacct/a/cpu.cfs_period_us": "100000\n",
			"cg/cpu,cpuacct/cpu.cfs_quota_us": "-1\n", "cg/cpu,cpuacct/cpu.cfs_period_us": "100000\n",
			"cg/unified/a/cpu.max": "1000 100000\n",
		}, found{"/a", 1, false, 2.5, sample.Unknown}},
		"v1, a container's part mounted at a path with a space": {fileContents{
			"proc/self/mountinfo": `36 27 0:32 /docker/abc /my\040cg ro - cgroup cgroup rw,cpu` + "\n", "proc/7/cgroup": "1:cpu:/docker/abc\n",
			"my cg/cpu.cfs_quota_us": "100000\n", "my cg/cpu.cfs_period_us": "100000\n", "my cg/cpu.cfs_burst_us": "0\n",
		}, found{"/docker/abc", 1, false, 1, 0}},
		"v1, a group that only starts like the mounted one": {fileContents{
			"proc/self/mountinfo": "36 27 0:32 /docker/abc /cg ro - cgroup cgroup rw,cpu\n", "proc/7/cgroup": "1:cpu:/docker/abcd\n",
			"cg/cpu.cfs_quota_us": "100000\n", "cg/cpu.cfs_period_us": "100000\n",
		}, found{}},
		"no cgroups": {fileContents{}, found{}},
	}
	for name, c := range cases {
		var actual found
		if limits := Open(c.files.toFS()).ReadLimits(7); len(limits) > 0 {
			l := limits[0]
			actual = found{l.Group, l.Version, l.Inherited, l.CPUs(), l.Burst}
		}
		if actual != c.expected {
			t.Errorf("%s: %+v, expected %+v", name, actual, c.expected)
		}
	}
}

func TestHybridCountersComeFromThreeFiles(t *testing.T) {
	tree := Open(fileContents{
		"proc/self/mountinfo": mountHybrid, "proc/7/cgroup": "2:cpu,cpuacct:/a\n0::/a\n",
		"cg/cpu,cpuacct/a/cpu.cfs_quota_us": "50000\n", "cg/cpu,cpuacct/a/cpu.cfs_period_us": "100000\n",
		"cg/cpu,cpuacct/a/cpu.stat":      "nr_periods 9\nnr_throttled 4\nthrottled_time 5000\n",
		"cg/cpu,cpuacct/a/cpuacct.usage": "777\n",
		"cg/unified/a/cpu.pressure":      "some avg10=0.00 avg60=0.00 avg300=0.00 total=31\nfull avg10=0.00 total=2\n",
	}.toFS())
	limit := tree.ReadLimits(7)[0]
	if actual, expected := tree.ReadCounters(limit), (Counters{9, 4, 5000, 777}); actual != expected {
		t.Errorf("counters = %+v, expected %+v", actual, expected)
	}
	if actual := tree.readPressure(limit); actual != sample.Nanos(31*time.Microsecond) {
		t.Errorf("pressure = %d", actual)
	}
}

func FuzzKernelFiles(f *testing.F) {
	f.Add(mountV2, "0::/a\n", "50000 100000", "nr_periods 1\n")
	f.Add(mountHybrid, "1:cpu:/../a\n", "max", "usage_usec 99999999999999999")
	f.Fuzz(func(t *testing.T, mounts, groups, limit, stat string) {
		tree := Open(fileContents{"proc/self/mountinfo": mounts, "proc/7/cgroup": groups, "sys/fs/cgroup/a/cpu.max": limit, "sys/fs/cgroup/a/cpu.stat": stat}.toFS())
		for _, l := range tree.ReadLimits(7) {
			if c := tree.ReadCounters(l); !(l.CPUs() > 0) || min(c.Used, c.Throttled) < sample.Unknown {
				t.Errorf("limit %+v with %+v", l, c)
			}
		}
	})
}
