package top

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"
)

// fakeHost is a cgroup v2 host on which every file under /secret is unreadable.
type fakeHost struct{ files fstest.MapFS }

func (h fakeHost) Open(name string) (fs.File, error) {
	if strings.HasPrefix(name, "cg/secret/") {
		return nil, fs.ErrPermission
	}
	return h.files.Open(name)
}

func newFakeHost() fakeHost {
	h := fakeHost{fstest.MapFS{}}
	h.write("proc/self/mountinfo", "1 1 0:1 / /cg rw - cgroup2 cgroup2 rw")
	h.setCounters("", 0, 0, 0)
	return h
}

func (h fakeHost) write(name, text string) { h.files[name] = &fstest.MapFile{Data: []byte(text)} }

func (h fakeHost) setCounters(group string, used time.Duration, periods, throttledPeriods int) {
	h.write("cg"+group+"/cpu.stat", fmt.Sprintf("usage_usec %d\nnr_periods %d\nnr_throttled %d\n", used.Microseconds(), periods, throttledPeriods))
	if group != "" {
		h.write("cg"+group+"/cpu.max", "50000 100000")
	}
}

func (h fakeHost) newCollector(t *testing.T) *Collector {
	c, err := NewCollector(h, 10*time.Second)
	if err != nil {
		t.Fatal(err)
	}
	c.Collect()
	return c
}

func collectAfterOneSecond(c *Collector) *Snapshot {
	time.Sleep(time.Second)
	return c.Collect()
}

func findGroup(s *Snapshot, path string) *Group {
	if i := slices.IndexFunc(s.Groups, func(g Group) bool { return g.Path == path }); i >= 0 {
		return &s.Groups[i]
	}
	return nil
}

func TestOneThrottledPeriodRanksAboveBusyGroups(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newFakeHost()
		h.setCounters("/busy", 0, 0, 0)
		h.setCounters("/rare", 0, 100, 7)
		c := h.newCollector(t)
		for second := 1; second <= 20; second++ {
			h.setCounters("/busy", time.Duration(second)*400*time.Millisecond, 10*second, 0)
			switch second {
			case 5:
				h.setCounters("/rare", 50*time.Millisecond, 100, 7)
			case 6: // the period ends after the last CPU time was used
				h.setCounters("/rare", 50*time.Millisecond, 102, 8)
			}
			s := collectAfterOneSecond(c)
			first, expectedCount := s.Groups[0], 0.0
			if second >= 6 && second < 16 {
				expectedCount = 1
			}
			if (first.Path == "/rare") != (second >= 6) || first.ThrottledPeriods != expectedCount || findGroup(s, "/busy").CPUsUsed != 0.4 {
				t.Fatalf("at %d s: %+v", second, s.Groups)
			}
		}
	})
}

func TestRemovedRecreatedAndUnreadableGroups(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newFakeHost()
		for _, group := range []string{"/removed", "/recreated", "/secret"} {
			h.setCounters(group, time.Hour, 500, 400)
		}
		c := h.newCollector(t)
		delete(h.files, "cg/removed/cpu.stat")
		delete(h.files, "cg/removed/cpu.max")
		h.setCounters("/recreated", time.Second, 3, 1)
		h.setCounters("/new\x1b[2J\n", 0, 0, 0)
		s := collectAfterOneSecond(c)
		if findGroup(s, "/removed") != nil || !math.IsNaN(findGroup(s, "/recreated").CPUsUsed) || !findGroup(s, "/secret").Unreadable || len(s.Groups) != 4 {
			t.Errorf("groups: %+v", s.Groups)
		}
		if _, err := json.Marshal(s); err != nil || strings.Count(s.FormatText(), "\n") != 5 || strings.Contains(s.FormatText(), "\x1b") {
			t.Errorf("JSON error %v; text %q", err, s.FormatText())
		}
	})
}

func TestNamesOfContainersPodsAndUnits(t *testing.T) {
	newID := func(digit string) string { return strings.Repeat(digit, 64) }
	const uid = "0a1b2c3d-1111-2222-3333-444455556666"
	h := newFakeHost()
	h.write("var/lib/docker/containers/"+newID("a")+"/config.v2.json", `{"Name": "/orders"}`)
	h.write("var/log/containers/web-5d_shop_api-v2-"+newID("b")+".log", "")
	h.write("var/log/pods/shop_web-5d_"+uid+"/api/0.log", "")
	h.write("var/lib/containers/storage/overlay-containers/containers.json", `[{"id": "`+newID("c")+`", "names": ["cache"]}]`)
	podSlice := "/kubepods.slice/kubepods-burstable-pod" + strings.ReplaceAll(uid, "-", "_") + ".slice"
	resolver := nameResolver{root: h}
	for group, expected := range map[string]string{
		"/docker/" + newID("a"):                               "orders",
		"/system.slice/docker-" + newID("a") + ".scope":       "orders",
		"/system.slice/docker-" + newID("d") + ".scope":       "docker dddddddddddd",
		podSlice + "/cri-containerd-" + newID("b") + ".scope": "shop/web-5d/api-v2",
		podSlice:                        "pod shop/web-5d",
		"/kubepods/burstable/pod" + uid: "pod shop/web-5d",
		"/machine.slice/libpod-" + newID("c") + ".scope/container": "cache",
		`/system.slice/system-getty.slice/my\x2dapp@tty1.service`:  "my-app@tty1.service",
		"/lxc.payload.db": "db", "/batch/nightly": "batch/nightly", "/": "/",
	} {
		if actual := resolver.resolve(group); actual != expected {
			t.Errorf("%s: actual %q, expected %q", group, actual, expected)
		}
	}
}
