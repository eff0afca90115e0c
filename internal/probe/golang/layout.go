package golang

// layout has the offsets, sizes and constants of one Go release. Each tag names the value in DWARF,
// without the prefix "runtime.": a path of fields, a type (for its size) or a constant. "|"
// separates the names that it has had, and a final "|" makes it 0 in a release without it.
type layout struct {
	GBP         uint64 `dwarf:"g.sched.bp"`
	GM          uint64 `dwarf:"g.m"`
	GStatus     uint64 `dwarf:"g.atomicstatus"`
	GWaitReason uint64 `dwarf:"g.waitreason"`
	GStartPC    uint64 `dwarf:"g.startpc"`

	MG0      uint64 `dwarf:"m.g0"`
	MProcID  uint64 `dwarf:"m.procid"`
	MStartFn uint64 `dwarf:"m.mstartfn"`
	MCurG    uint64 `dwarf:"m.curg"`
	MAllLink uint64 `dwarf:"m.alllink"`

	PID           uint64 `dwarf:"p.id"`
	PM            uint64 `dwarf:"p.m"`
	PDeferPool    uint64 `dwarf:"p.deferpool"`
	PDeferPoolBuf uint64 `dwarf:"p.deferpoolbuf"`
	PRunqHead     uint64 `dwarf:"p.runqhead"`
	PRunqTail     uint64 `dwarf:"p.runqtail"`
	PRunNext      uint64 `dwarf:"p.runnext"`

	SchedSize      uint64 `dwarf:"schedt"`
	SchedLock      uint64 `dwarf:"schedt.lock"`
	SchedNPIdle    uint64 `dwarf:"schedt.npidle"`
	SchedRunqSize  uint64 `dwarf:"schedt.runq.size|schedt.runqsize"`
	SchedGCWaiting uint64 `dwarf:"schedt.gcwaiting"`

	StatsPauseTotal  uint64 `dwarf:"mstats.pause_total_ns"`
	StatsNumGC       uint64 `dwarf:"mstats.numgc"`
	StatsNumForcedGC uint64 `dwarf:"mstats.numforcedgc"`

	RootTreap     uint64 `dwarf:"semaRoot.treap"`
	RootNWait     uint64 `dwarf:"semaRoot.nwait"`
	SudogG        uint64 `dwarf:"sudog.g"`
	SudogNext     uint64 `dwarf:"sudog.next"`
	SudogPrev     uint64 `dwarf:"sudog.prev"`
	SudogElem     uint64 `dwarf:"sudog.elem.vu|sudog.elem"`
	SudogWaitLink uint64 `dwarf:"sudog.waitlink"`

	ModuleFuncNames uint64 `dwarf:"moduledata.funcnametab"`
	ModuleFuncs     uint64 `dwarf:"moduledata.pclntable"`
	ModuleFuncTable uint64 `dwarf:"moduledata.ftab"`
	ModuleText      uint64 `dwarf:"moduledata.text"`
	ModuleBSS       uint64 `dwarf:"moduledata.bss"`
	ModuleEndBSS    uint64 `dwarf:"moduledata.ebss"`

	WaitIO          uint64 `dwarf:"waitReasonIOWait"`
	WaitSleep       uint64 `dwarf:"waitReasonSleep"`
	WaitSelect      uint64 `dwarf:"waitReasonSelect"`
	WaitChanReceive uint64 `dwarf:"waitReasonChanReceive"`
	WaitChanSend    uint64 `dwarf:"waitReasonChanSend"`
	WaitCond        uint64 `dwarf:"waitReasonSyncCondWait"`
	WaitSemaphore   uint64 `dwarf:"waitReasonSemacquire"`
	WaitMutex       uint64 `dwarf:"waitReasonSyncMutexLock"`
	WaitReadLock    uint64 `dwarf:"waitReasonSyncRWMutexRLock"`
	WaitWriteLock   uint64 `dwarf:"waitReasonSyncRWMutexLock"`
	WaitGroup       uint64 `dwarf:"waitReasonSyncWaitGroupWait|"`
}
