package live

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// countResources counts this process's file descriptors and its threads named tpviz-*.
func countResources() (files, threads int) {
	descriptors, _ := os.ReadDir("/proc/self/fd")
	names, _ := filepath.Glob("/proc/self/task/*/comm")
	for _, file := range names {
		if name, _ := os.ReadFile(file); strings.HasPrefix(string(name), "tpviz-") {
			threads++
		}
	}
	return len(descriptors), threads
}

func TestCloseLeaksNoDescriptorsOrThreads(t *testing.T) {
	openAndClose := func() {
		source := startSource(t, `
			pool = [{name="a"}, {name="b", design="dispatcher"}]
			load = [{count=5, steps=[{block="1h"}]}, {count=5, pool="b", steps=[{async="1h"}]}]`, Options{Endless: true})
		source.interval = 0
		source.nextSample()
		source.nextSample()
		requireNoError(t, source.Close())
	}
	openAndClose() // the runtime opens files of its own on first use
	filesBefore, _ := countResources()
	for range 100 {
		openAndClose()
	}
	for startTime := time.Now(); ; time.Sleep(pollInterval) {
		files, threads := countResources()
		if files <= filesBefore && threads == 0 {
			return
		}
		if time.Since(startTime) > waitTimeout {
			t.Fatalf("%d files, up from %d, and %d threads", files, filesBefore, threads)
		}
	}
}
