package python

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tpviz/tpviz/internal/probe"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/testutil/memimage"
	"github.com/tpviz/tpviz/internal/testutil/probetest"
)

// checkThreads compares snapshot with the groups of threads in the target's report.
func checkThreads(snapshot *probe.Snapshot, report map[string]int64) error {
	if snapshot.Err != nil {
		return snapshot.Err
	}
	mainTID := int(report["main"])
	expectedByGroup := map[string]probe.Thread{
		"lock":       {Activity: probe.ActivityBusy, Wait: probe.Wait{Reason: sample.WaitLock, Target: "threading.Lock"}},
		"timed_lock": {Activity: probe.ActivityBusy, Wait: probe.Wait{Reason: sample.WaitLock, Target: "threading.Lock"}},
		"rlock":      {Activity: probe.ActivityBusy, Wait: probe.Wait{Reason: sample.WaitLock, Target: "threading.RLock", OwnerTID: mainTID}},
		"executor":   {Activity: probe.ActivityIdle},
	}
	if report["has_gil"] == 1 {
		expectedByGroup["gil"] = probe.Thread{Activity: probe.ActivityBusy, Wait: probe.Wait{Reason: sample.WaitGIL, Target: "GIL", OwnerTID: mainTID}}
	}
	var lockNames []string
	for key, tid := range report {
		group, _, isThread := strings.Cut(key, "/")
		if !isThread {
			continue
		}
		var thread probe.Thread
		if index := slices.IndexFunc(snapshot.Threads, func(thread probe.Thread) bool { return thread.TID == int(tid) }); index >= 0 {
			thread = snapshot.Threads[index]
		}
		if thread.Wait.Reason == sample.WaitLock && !slices.Contains(lockNames, thread.Wait.Target) {
			lockNames = append(lockNames, thread.Wait.Target)
		}
		thread.Wait.Target, _, _ = strings.Cut(thread.Wait.Target, " #")
		if expected := expectedByGroup[group]; thread.Activity != expected.Activity || thread.Wait != expected.Wait {
			return fmt.Errorf("thread %s is %+v, expected %+v", key, thread, expected)
		}
	}
	if len(lockNames) != 2 {
		return fmt.Errorf("locks are %q, expected two", lockNames)
	}
	return nil
}

func TestDecodesImages(t *testing.T) {
	probetest.RunOnImages(t, func(t *testing.T, _ string, image *memimage.Image) {
		detected := probetest.Detect(t, Detect, image)
		if version := detected.Runtime().Version; !strings.HasPrefix(version+".", fmt.Sprintf("3.%d.", image.Expected["minor"])) {
			t.Errorf("version is %q, expected 3.%d", version, image.Expected["minor"])
		}
		if err := checkThreads(detected.ReadSnapshot(image.Threads, 0), image.Expected); err != nil {
			t.Fatal(err)
		}
		// The stack of a thread that has not run is not read again.
		for index := range image.Threads {
			image.Threads[index].Unchanged, image.Threads[index].StackPointer = true, 0
		}
		if err := checkThreads(detected.ReadSnapshot(image.Threads, 0), image.Expected); err != nil {
			t.Errorf("with unchanged threads: %v", err)
		}
	})
}

func TestFindsGILWaitersInMuslConditionList(t *testing.T) {
	_, images := probetest.LoadImages(t)
	image := images[slices.IndexFunc(images, func(image *memimage.Image) bool { return image.Expected["has_gil"] == 1 })]
	detected := probetest.Detect(t, Detect, image)
	detected.ReadSnapshot(image.Threads, 0)
	gilAddress := detected.(*pythonProbe).gilAddress
	link, node := gilAddress+gilCondition+8, uint64(0x10000)
	for index, thread := range image.Threads {
		if thread.Futex-gilAddress < gilBytes {
			image.WriteMemory(link, binary.LittleEndian.AppendUint64(nil, node))
			image.Threads[index].Futex = node + 20
			link, node = node+8, node+0x1000
		}
	}
	if err := checkThreads(detected.ReadSnapshot(image.Threads, 0), image.Expected); err != nil {
		t.Error(err)
	}
}

func TestParsePrefork(t *testing.T) {
	const unknown = sample.Unknown
	for _, test := range []struct {
		commandLine, server, flag string
		workers, threads          sample.Count
	}{
		{"/usr/bin/python3|/usr/bin/gunicorn|-w|4|-b|:80|wsgi:app", "gunicorn", "--workers", 4, unknown},
		{"python3.14|-X|dev|-m|gunicorn|--workers=3|--threads|8|app", "gunicorn", "--workers", 3, 8},
		{"python|-mgunicorn|-w2|--worker-connections|100|-w|6", "gunicorn", "--workers", 6, unknown},
		{"gunicorn: worker [wsgi:app]", "gunicorn", "--workers", unknown, unknown},
		{"python|/venv/bin/uvicorn|app:app|--workers|2", "uvicorn", "--workers", 2, unknown},
		{"/usr/bin/uwsgi_python311|--processes|5|--threads|2", "uwsgi", "--processes", 5, 2},
		{"uWSGI worker 3", "uwsgi", "--processes", unknown, unknown},
		{"python|gunicorn|-w", "gunicorn", "--workers", unknown, unknown},
		{commandLine: "python|report.py|gunicorn|-w|4"},
		{commandLine: "python|gunicorn_exporter.py"},
		{commandLine: "python|-c|gunicorn"},
		{commandLine: ""},
	} {
		prefork := parsePrefork(strings.Split(test.commandLine, "|"))
		if prefork.Server != test.server || prefork.Workers != (sample.RuntimeSetting{Name: test.flag, Value: test.workers}) || prefork.Threads.Value != test.threads {
			t.Errorf("parsed %+v, expected %+v", prefork, test)
		}
	}
}

func FuzzParsePrefork(f *testing.F) {
	f.Add("python\x00-m\x00gunicorn\x00-w\x004")
	f.Fuzz(func(t *testing.T, commandLine string) {
		prefork := parsePrefork(strings.Split(commandLine, "\x00"))
		if _, isKnown := servers[prefork.Server]; isKnown != (prefork != probe.Prefork{}) || prefork.Workers.Value < sample.Unknown {
			t.Errorf("parsed %+v", prefork)
		}
	})
}

func TestDeniedMemory(t *testing.T) { probetest.CheckDeniedMemory(t, Detect) }

func FuzzSnapshot(f *testing.F) { probetest.FuzzDetector(f, Detect) }
