package golang

import goversion "go/version"

const knownReleases = "1.25 to 1.27"

// findLayout returns the built-in layout of a version such as "1.27.5". It is the same on amd64 and
// arm64. TestBuiltInLayoutMatchesDWARF prints the layout of a new release.
func findLayout(version string) (layout, bool) {
	switch goversion.Lang("go" + version) {
	case "go1.25":
		return go125Layout, true
	case "go1.26", "go1.27":
		return go126Layout, true
	}
	return layout{}, false
}

var go125Layout = layout{
	GBP: 96, GM: 48, GStatus: 144, GWaitReason: 176, GStartPC: 296,
	MG0: 0, MProcID: 64, MStartFn: 176, MCurG: 184, MAllLink: 344,
	PID: 0, PM: 48, PDeferPool: 96, PDeferPoolBuf: 120, PRunqHead: 392, PRunqTail: 396, PRunNext: 2448,
	SchedSize: 6848, SchedLock: 32, SchedNPIdle: 96, SchedRunqSize: 128, SchedGCWaiting: 248,
	StatsPauseTotal: 3576, StatsNumGC: 7680, StatsNumForcedGC: 7684,
	RootTreap: 8, RootNWait: 16, SudogG: 0, SudogNext: 8, SudogPrev: 16, SudogElem: 24, SudogWaitLink: 64,
	ModuleFuncNames: 8, ModuleFuncs: 104, ModuleFuncTable: 128, ModuleText: 176, ModuleBSS: 224, ModuleEndBSS: 232,
	WaitIO: 2, WaitSleep: 20, WaitSelect: 9, WaitChanReceive: 14, WaitChanSend: 15, WaitCond: 21,
	WaitSemaphore: 19, WaitMutex: 22, WaitReadLock: 23, WaitWriteLock: 24, WaitGroup: 25,
}

var go126Layout = layout{
	GBP: 96, GM: 48, GStatus: 144, GWaitReason: 176, GStartPC: 304,
	MG0: 0, MProcID: 64, MStartFn: 176, MCurG: 184, MAllLink: 352,
	PID: 0, PM: 48, PDeferPool: 104, PDeferPoolBuf: 128, PRunqHead: 400, PRunqTail: 404, PRunNext: 2456,
	SchedSize: 6872, SchedLock: 32, SchedNPIdle: 112, SchedRunqSize: 144, SchedGCWaiting: 264,
	StatsPauseTotal: 3576, StatsNumGC: 7680, StatsNumForcedGC: 7684,
	RootTreap: 8, RootNWait: 16, SudogG: 0, SudogNext: 8, SudogPrev: 16, SudogElem: 32, SudogWaitLink: 72,
	ModuleFuncNames: 8, ModuleFuncs: 104, ModuleFuncTable: 128, ModuleText: 176, ModuleBSS: 224, ModuleEndBSS: 232,
	WaitIO: 2, WaitSleep: 14, WaitSelect: 18, WaitChanReceive: 19, WaitChanSend: 20, WaitCond: 21,
	WaitSemaphore: 13, WaitMutex: 22, WaitReadLock: 23, WaitWriteLock: 24, WaitGroup: 25,
}
