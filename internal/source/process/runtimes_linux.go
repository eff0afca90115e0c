package process

import (
	"errors"
	"path"
	"regexp"
	"strconv"
	"time"

	"github.com/tpviz/tpviz/internal/probe"
	"github.com/tpviz/tpviz/internal/probe/decode"
	"github.com/tpviz/tpviz/internal/probe/golang"
	"github.com/tpviz/tpviz/internal/probe/jvm"
	"github.com/tpviz/tpviz/internal/probe/node"
	"github.com/tpviz/tpviz/internal/probe/python"
	"github.com/tpviz/tpviz/internal/sample"
)

// detectors lists the runtime probes in the order in which they are tried.
var detectors = []probe.Detector{
	jvm.Detect,
	golang.Detect,
	python.Detect,
	node.Detect,
}

var openMPLibraryPattern = regexp.MustCompile(`^lib(g|i)?omp5?[-.]`)

// runtimeObserver holds the probe of one process, and its latest results.
type runtimeObserver struct {
	probe    probe.Probe // nil until a runtime is detected
	retry    decode.Throttle
	settings []sample.RuntimeSetting // of libraries that any runtime can load

	snapshot *probe.Snapshot
	lastGC   sample.Service // only its garbage collector's counters, as last read

	err      error
	errStart time.Duration
}

// detect tries every detector, with growing delays, because a runtime can be loaded after the exec.
// It reports whether it did.
func (r *runtimeObserver) detect(target probe.Target, now time.Duration) bool {
	if r.probe != nil || !r.retry.IsDue(now) {
		return false
	}
	r.retry.DelayRetry(now)
	r.settings = readOpenMPSettings(target)
	var failure error
	for _, detect := range detectors {
		detected, err := detect(target)
		if err == nil {
			r.probe, r.lastGC, failure = detected, sample.NewUnknown[sample.Service](), nil
			break
		}
		if !errors.Is(err, probe.ErrNotDetected) {
			failure = err
		}
	}
	r.setError(failure, now)
	return true
}

func (r *runtimeObserver) readSnapshot(threads []probe.KernelThread, now time.Duration) {
	r.snapshot = r.probe.ReadSnapshot(threads, now)
	r.setError(r.snapshot.Err, now)
}

func (r *runtimeObserver) setError(err error, now time.Duration) {
	if r.err == nil {
		r.errStart = now
	}
	r.err = err
}

// addGCCounters adds to service what the garbage collector did since the last call.
func (r *runtimeObserver) addGCCounters(service *sample.Service) {
	service.GCPauseTime = advanceCounter(service.GCPauseTime, &r.lastGC.GCPauseTime, r.snapshot.GCPauseTime)
	service.GCPauseCount = advanceCounter(service.GCPauseCount, &r.lastGC.GCPauseCount, r.snapshot.GCPauseCount)
	service.SafepointTime = advanceCounter(service.SafepointTime, &r.lastGC.SafepointTime, r.snapshot.SafepointTime)
}

// advanceCounter returns total plus the rise of a runtime's counter from *last to current, and stores
// current in *last. The first known reading makes total known, and an unknown one changes nothing.
func advanceCounter[N sample.Count | sample.Nanos](total N, last *N, current N) N {
	if current == sample.Unknown {
		return total
	}
	if *last == sample.Unknown {
		*last = current
	}
	total = max(total, 0) + max(current-*last, 0)
	*last = max(*last, current)
	return total
}

func readOpenMPSettings(target probe.Target) []sample.RuntimeSetting {
	modules, _ := target.ListModules() // the detectors report the error
	for _, module := range modules {
		if !openMPLibraryPattern.MatchString(path.Base(module.Path)) {
			continue
		}
		setting := sample.RuntimeSetting{Name: "OMP_NUM_THREADS", Value: sample.Unknown}
		text, _ := target.LookupEnv(setting.Name)
		if value, err := strconv.ParseUint(text, 10, 31); err == nil {
			setting.Value = sample.Count(value)
		}
		return []sample.RuntimeSetting{setting}
	}
	return nil
}
