// Package python observes CPython: the GIL, contended locks and pre-fork servers.
package python

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tpviz/tpviz/internal/probe"
	"github.com/tpviz/tpviz/internal/probe/decode"
	"github.com/tpviz/tpviz/internal/sample"
)

// CPython exports both even when it is stripped; the second since 3.11.
const (
	runtimeSymbol = "_PyRuntime"
	versionSymbol = "Py_Version"
)

var fileVersionPattern = regexp.MustCompile(`python3\.(\d+)`)

// Detect is the probe.Detector for CPython, linked statically or with libpython.
func Detect(target probe.Target) (probe.Probe, error) {
	modules, err := target.ListModules()
	if err != nil {
		return nil, err
	}
	if len(modules) == 0 {
		return nil, probe.ErrNotDetected
	}
	// The executable comes first: it can have a copy of a library's variable, or its own interpreter.
	for index, module := range modules {
		if index > 0 && !strings.HasPrefix(path.Base(module.Path), "libpython3") {
			continue
		}
		symbols, err := target.FindSymbols(module, runtimeSymbol, versionSymbol)
		if err != nil {
			return nil, err
		}
		if _, found := symbols[runtimeSymbol]; found {
			return newProbe(target, modules, symbols), nil
		}
	}
	return nil, probe.ErrNotDetected
}

type pythonProbe struct {
	target         probe.Target
	runtimeState   probe.Symbol
	version        string
	minor          int // of the version; 0 if unknown
	isFreeThreaded bool
	prefork        probe.Prefork

	gilAddress  uint64 // 0 until it is found
	gilErr      error
	gilThrottle decode.Throttle

	waitObjects map[uint64]waitObject // by futex address, as of the previous snapshot
	lockNames   decode.ObjectNames
}

func newProbe(target probe.Target, modules []probe.Module, symbols map[string]probe.Symbol) *pythonProbe {
	detected := &pythonProbe{target: target, runtimeState: symbols[runtimeSymbol]}
	for _, module := range slices.Backward(modules) {
		if match := fileVersionPattern.FindStringSubmatch(path.Base(module.Path)); match != nil {
			detected.minor, _ = strconv.Atoi(match[1])
			detected.version = "3." + match[1]
		}
	}
	reader := &decode.Reader{Memory: target}
	// Since 3.13 _PyRuntime starts with a cookie, the version and whether the build is free-threaded.
	header := reader.ReadRecord(detected.runtimeState.Address, 24)
	detected.isFreeThreaded = strings.HasPrefix(string(header), "xdebugpy") && header.GetWord(16) == 1
	if hexVersion := reader.ReadUint32(symbols[versionSymbol].Address); hexVersion>>24 == 3 {
		detected.minor = int(byte(hexVersion >> 16))
		detected.version = fmt.Sprintf("3.%d.%d", detected.minor, byte(hexVersion>>8))
	}
	arguments, _ := target.ReadArguments() // without them the process is no known server
	detected.prefork = parsePrefork(arguments)
	return detected
}

func (p *pythonProbe) Runtime() probe.Runtime {
	return probe.Runtime{Name: "python", Version: p.version}
}

func (p *pythonProbe) ReadSnapshot(threads []probe.KernelThread, now time.Duration) *probe.Snapshot {
	snapshot := decode.NewSnapshot()
	snapshot.Prefork = p.prefork
	gilThreads, err := p.readGILThreads(threads, now)
	if err != nil {
		snapshot.Err = fmt.Errorf("decode the GIL of Python %s: %w", p.version, err)
	}
	isDecoded := map[int]bool{}
	for _, thread := range gilThreads {
		isDecoded[thread.TID] = true
	}
	snapshot.Threads = slices.Concat(gilThreads, p.readLockThreads(threads, isDecoded))
	return snapshot
}

func newThread(tid int, activity probe.Activity, wait probe.Wait) probe.Thread {
	return probe.Thread{TID: tid, Pool: probe.NoPool, Activity: activity, Completed: sample.Unknown, Wait: wait}
}
