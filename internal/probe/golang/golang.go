// Package golang observes the scheduler of a Go program.
//
// It uses the runtime's terms: a G is a goroutine, an M is a thread, and a P is the right to run Go
// code, with a local run queue. There are GOMAXPROCS Ps.
package golang

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/tpviz/tpviz/internal/probe"
	"github.com/tpviz/tpviz/internal/probe/decode"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sys/elffile"
)

// Detect is the probe.Detector for Go executables.
func Detect(target probe.Target) (probe.Probe, error) {
	modules, err := target.ListModules()
	if err != nil {
		return nil, err
	}
	if len(modules) == 0 {
		return nil, probe.ErrNotDetected
	}
	detected := &goProbe{target: target, executable: modules[0]}
	if err := decode.InspectModule(target, modules[0], detected.readVersion); err != nil {
		return nil, err
	}
	return detected, nil
}

type goProbe struct {
	target     probe.Target
	executable probe.Module
	version    string

	program      *program // nil until it is loaded
	loadErr      error
	loadThrottle decode.Throttle

	knownMs                []uint64        // allm at the previous snapshot
	isSystemEntry          map[uint64]bool // by the address at which a goroutine starts
	lockNames              decode.ObjectNames
	lockWaits, reasonWaits waitCounter
}

var versionPattern = regexp.MustCompile(`go(1\.\d+(?:\.\d+|rc\d+|beta\d+)?)`)

// readVersion parses the start of .go.buildinfo. debug/buildinfo would open the file with debug/elf.
func (g *goProbe) readVersion(file *elffile.File) error {
	const headerBytes = 32
	section, found := file.FindSection(".go.buildinfo")
	content := make([]byte, 2*headerBytes)
	_, _ = file.OpenSection(section).ReadAt(content, 0) // a short section leaves zeros
	if !found || !bytes.HasPrefix(content, []byte("\xff Go buildinf:")) {
		return probe.ErrNotDetected
	}
	length, prefixBytes := binary.Uvarint(content[headerBytes:])
	text := content[headerBytes+max(prefixBytes, 0):]
	if match := versionPattern.FindSubmatch(text[:min(length, uint64(len(text)))]); match != nil {
		g.version = string(match[1])
	}
	return nil
}

func (g *goProbe) Runtime() probe.Runtime { return probe.Runtime{Name: "go", Version: g.version} }

func (g *goProbe) ReadSnapshot(threads []probe.KernelThread, now time.Duration) *probe.Snapshot {
	snapshot := decode.NewSnapshot()
	if err := g.fillSnapshot(snapshot, threads, now); err != nil {
		snapshot.Err = fmt.Errorf("decode the scheduler of Go %s: %w", cmp.Or(g.version, "(unknown version)"), err)
	}
	return snapshot
}

func (g *goProbe) fillSnapshot(snapshot *probe.Snapshot, threads []probe.KernelThread, now time.Duration) error {
	if g.program == nil && g.loadThrottle.IsDue(now) {
		g.loadThrottle.DelayRetry(now)
		g.loadErr = decode.InspectModule(g.target, g.executable, func(file *elffile.File) (err error) {
			g.program, err = loadProgram(g.target, g.executable, file, g.version)
			return err
		})
	}
	if g.loadErr != nil {
		g.program = nil
		return g.loadErr
	}
	pool, owners, err := g.program.readRunQueues(g.target)
	if err != nil {
		return err
	}
	threadErr := g.readThreads(snapshot, &pool, owners, decode.IndexThreads(threads))
	g.lockWaits.refresh(g.target, now, g.countLockWaits)
	g.reasonWaits.refresh(g.target, now, g.countWaitReasons)
	pool.BlockedTasks = slices.Concat(g.lockWaits.groups, g.reasonWaits.groups)
	slices.SortStableFunc(pool.BlockedTasks, func(a, b probe.WaitGroup) int { return cmp.Compare(b.TaskCount, a.TaskCount) })
	snapshot.Pools = []probe.Pool{pool}
	snapshot.Settings = []sample.RuntimeSetting{pool.MaxThreads}
	return cmp.Or(threadErr, g.lockWaits.err, g.reasonWaits.err, g.program.readGCPauses(g.target, snapshot))
}

// readGCPauses reads what runtime.MemStats calls PauseTotalNs and NumGC.
func (p *program) readGCPauses(memory probe.Memory, snapshot *probe.Snapshot) error {
	reader := &decode.Reader{Memory: memory}
	fields := reader.ReadRecords([]uint64{p.StatsPauseTotal, p.StatsNumGC}, p.memstats, decode.WordBytes)
	pauseTime := sample.Nanos(fields[0].GetWord(0))
	if fields[0] == nil || fields[1] == nil || pauseTime < 0 {
		return cmp.Or(reader.Err, errors.New("runtime.memstats is not valid"))
	}
	snapshot.GCPauseTime, snapshot.GCPauseCount = pauseTime, sample.Count(fields[1].GetUint32(0))
	return nil
}

// waitCounter caches a count of waiting goroutines, which takes time in proportion to their number.
type waitCounter struct {
	groups       []probe.WaitGroup // nil unless a count has succeeded
	err          error
	failureCount int // consecutive
	throttle     decode.Throttle
}

// refresh keeps the previous groups through a few failures, because a traversal can race with the
// runtime.
func (c *waitCounter) refresh(memory probe.Memory, now time.Duration, count func(*decode.Reader) ([]probe.WaitGroup, error)) {
	const maxFailureCount = 3
	if !c.throttle.IsDue(now) {
		return
	}
	reader := &decode.Reader{Memory: memory}
	groups, err := count(reader)
	c.throttle.ChargeReads(now, reader.ReadCount)
	if err == nil {
		c.groups, c.err, c.failureCount = groups, nil, 0
		return
	}
	c.failureCount++
	if c.groups == nil || c.failureCount > maxFailureCount {
		c.groups, c.err = nil, err
	}
}
