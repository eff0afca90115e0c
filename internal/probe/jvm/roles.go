package jvm

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tpviz/tpviz/internal/probe/jvm/hotspot"
	"github.com/tpviz/tpviz/internal/sample"
)

// Prefixes of the names of the JVM's own threads, at most as long as the kernel's 15 bytes.
var (
	gcThreadPrefixes = []string{
		"GC Thread#", "G1 ", "Shenandoah", "ZDirector", "ZDriver", "ZStat", "ZUncommitter", "ZUnmapper", "ZWorker",
		"XDirector", "XDriver", "XStat", "XUncommitter", "XUnmapper", "XWorker",
	}
	runtimeThreadPrefixes = []string{
		"VM Thread", "VM Periodic Tas", "C1 CompilerThre", "C2 CompilerThre", "JVMCI", "Sweeper thread",
		"Reference Handl", "Finalizer", "Common-Cleaner", "Cleaner-", "Signal Dispatch", "Service Thread",
		"Monitor Deflati", "Notification Th", "Attach Listener", "DestroyJavaVM", "StringDedup", "StrDedup",
		"RuntimeWorker#", "ArchiveWorkerTh", "AsyncLog Thread", "Native Heap Tri", "JFR ", "JDWP ",
		"VirtualThread-u", "Read-Poller", "Write-Poller", "Read-Updater", "Write-Updater", "MasterPoller",
	}
)

// classifyThread returns the role of a thread that is in no pool. javaName is empty if unknown.
func classifyThread(kernelName, javaName string, isJavaThread bool, collector hotspot.Collector) sample.Role {
	name := cmp.Or(javaName, kernelName)
	isPrefix := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	switch {
	case !isJavaThread && slices.ContainsFunc(gcThreadPrefixes, isPrefix):
		return sample.RoleGC
	case !isJavaThread && name == "VM Thread" && collector == hotspot.CollectorSerial: // it does the collecting
		return sample.RoleGC
	case slices.ContainsFunc(runtimeThreadPrefixes, isPrefix):
		return sample.RoleRuntime
	}
	return sample.RoleApplication
}
