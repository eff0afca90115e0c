package golang

import (
	"fmt"
	"strings"

	"github.com/tpviz/tpviz/internal/probe"
	"github.com/tpviz/tpviz/internal/probe/decode"
	"github.com/tpviz/tpviz/internal/sample"
)

const (
	maxGoroutineCount = 1 << 23
	statusWaiting     = 4
	statusLeaked      = 10 // waiting, and found unreachable by the goroutine leak profile
	maxStatus         = 15
	statusScanBit     = 0x1000
)

// decodeWaitReason takes a G's bytes from its status to its start address. The reason is 0 unless it waits.
func (p *program) decodeWaitReason(fields decode.Record) (reason uint64, isValid bool) {
	status := fields.GetUint32(0) &^ statusScanBit
	if status == statusWaiting || status == statusLeaked {
		reason = uint64(fields.GetByte(p.GWaitReason - p.GStatus))
	}
	return reason, fields != nil && status <= maxStatus
}

// getGFieldsBytes returns the size of decodeWaitReason's input.
func (p *program) getGFieldsBytes() uint64 {
	return min(p.GStartPC-p.GStatus, maxLayoutValue) + decode.WordBytes
}

// countWaitReasons counts the goroutines in allgs by what they wait for. It leaves out the waits for
// a lock, which countLockWaits groups, and the runtime's own goroutines.
func (g *goProbe) countWaitReasons(reader *decode.Reader) ([]probe.WaitGroup, error) {
	p := g.program
	addresses, err := readPointerSlice(reader, "runtime.allgs", p.allgs, maxGoroutineCount)
	if err != nil {
		return nil, err
	}
	var counts [256]sample.Count
	invalidCount := 0
	reader.ScanRecords(addresses, p.GStatus, p.getGFieldsBytes(), func(fields decode.Record) {
		reason, isValid := p.decodeWaitReason(fields)
		if !isValid {
			invalidCount++
		} else if reason != 0 && !g.isSystemGoroutine(reader, fields.GetWord(p.GStartPC-p.GStatus)) {
			counts[reason]++
		}
	})
	if invalidCount > 0 {
		return nil, fmt.Errorf("%d of the %d elements of runtime.allgs are not valid Gs", invalidCount, len(addresses))
	}
	groups := []probe.WaitGroup{}
	addGroup := func(waitReason uint64, reason sample.WaitReason, target string) {
		if count := counts[byte(waitReason)]; count > 0 {
			groups = append(groups, probe.WaitGroup{Reason: reason, Target: target, TaskCount: count})
		}
	}
	addGroup(p.WaitIO, sample.WaitSocket, "network poller")
	addGroup(p.WaitSleep, sample.WaitSleep, "time.Sleep")
	addGroup(p.WaitSelect, sample.WaitChannel, "select")
	addGroup(p.WaitChanReceive, sample.WaitChannel, "receive")
	addGroup(p.WaitChanSend, sample.WaitChannel, "send")
	addGroup(p.WaitCond, sample.WaitCondition, "sync.Cond")
	addGroup(p.WaitGroup, sample.WaitTask, "sync.WaitGroup")
	return groups, reader.Err
}

// isSystemGoroutine applies the runtime's own rule to a goroutine that started at startPC.
func (g *goProbe) isSystemGoroutine(reader *decode.Reader, startPC uint64) bool {
	const maxCacheSize = 1 << 14
	if isSystem, ok := g.isSystemEntry[startPC]; ok {
		return isSystem
	}
	if g.isSystemEntry == nil || len(g.isSystemEntry) == maxCacheSize {
		g.isSystemEntry = map[uint64]bool{}
	}
	name := g.program.module.findFunctionName(reader, startPC)
	isSystem := strings.HasPrefix(name, "runtime.") && name != "runtime.main" && name != "runtime.corostart"
	if reader.Err == nil {
		g.isSystemEntry[startPC] = isSystem
	}
	return isSystem
}
