// Package node observes libuv in a Node.js process: its thread pool and the main event loop.
package node

import (
	"cmp"
	"debug/elf"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/tpviz/tpviz/internal/probe"
	"github.com/tpviz/tpviz/internal/probe/decode"
	"github.com/tpviz/tpviz/internal/sample"
)

// Functions that Node.js exports even when it is stripped.
const (
	getNodeVersion = "napi_get_node_version"
	queueWork      = "uv_queue_work"
	getDefaultLoop = "uv_default_loop"
	getUVVersion   = "uv_version_string"
)

// Detect is the probe.Detector for Node.js, linked statically or with libnode and libuv.
func Detect(target probe.Target) (probe.Probe, error) {
	modules, err := target.ListModules()
	if err != nil {
		return nil, err
	}
	if len(modules) == 0 {
		return nil, probe.ErrNotDetected
	}
	findLibrary := func(prefix string) probe.Module {
		index := slices.IndexFunc(modules, func(module probe.Module) bool { return strings.HasPrefix(path.Base(module.Path), prefix) })
		return modules[max(index, 0)]
	}
	symbols, err := target.FindSymbols(findLibrary("libnode.so"), getNodeVersion)
	if err != nil {
		return nil, err
	}
	if len(symbols) == 0 {
		return nil, probe.ErrNotDetected
	}
	libuv := library{target: target}
	libuv.machine, err = decode.ReadMachine(target, modules[0])
	if err != nil {
		return nil, err
	}
	libuv.symbols, err = target.FindSymbols(findLibrary("libuv.so"), slices.Concat(threadPoolSymbols, []string{queueWork, getDefaultLoop, getUVVersion})...)
	if err != nil {
		return nil, err
	}
	return &nodeProbe{library: libuv, version: libuv.readNodeVersion(symbols[getNodeVersion])}, nil
}

// library is the module that contains libuv.
type library struct {
	target  probe.Target
	machine elf.Machine
	symbols map[string]probe.Symbol
}

// findReferences returns the addresses that function uses, in order of first use.
func (l library) findReferences(reader *decode.Reader, function probe.Symbol) []uint64 {
	const maxFunctionBytes = 4096
	code := reader.ReadRecord(function.Address, min(function.Size, maxFunctionBytes))
	return decode.FindReferences(l.machine, code, function.Address, decode.RelativeAndAbsolute)
}

// readNodeVersion finds the constant napi_node_version that function returns.
func (l library) readNodeVersion(function probe.Symbol) string {
	reader := &decode.Reader{Memory: l.target}
	for _, version := range reader.ReadRecords(l.findReferences(reader, function), 0, 24) {
		if reader.ReadString(version.GetWord(16), 5) == "node" {
			return fmt.Sprintf("%d.%d.%d", version.GetUint32(0), version.GetUint32(4), version.GetUint32(8))
		}
	}
	return ""
}

type nodeProbe struct {
	library library
	version string
	loop    eventLoop
	pool    threadPool
}

func (n *nodeProbe) Runtime() probe.Runtime { return probe.Runtime{Name: "node", Version: n.version} }

func (n *nodeProbe) ReadSnapshot(threads []probe.KernelThread, now time.Duration) *probe.Snapshot {
	snapshot := decode.NewSnapshot()
	loopErr := n.loop.fillSnapshot(snapshot, n.library, threads, now)
	poolErr := n.pool.fillSnapshot(snapshot, n.library, threads, now)
	if err := cmp.Or(loopErr, poolErr); err != nil {
		snapshot.Err = fmt.Errorf("decode libuv: %w", err)
	}
	for _, thread := range threads {
		if !thread.IsMain && isHousekeeping(thread.Name) {
			snapshot.Threads = append(snapshot.Threads, probe.Thread{TID: thread.TID, Pool: probe.NoPool, Role: sample.RoleRuntime, Completed: sample.Unknown})
		}
	}
	return snapshot
}

// isHousekeeping recognizes the threads of V8's platform, which compile and collect garbage alike,
// and the inspector's. Older releases do not name them.
func isHousekeeping(threadName string) bool {
	return slices.Contains([]string{"V8Worker", "DelayedTaskSche", "SignalInspector", "InspectorIo", "TraceEventWorke"}, strings.TrimPrefix(threadName, "node-"))
}
