package node

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tpviz/tpviz/internal/probe"
	"github.com/tpviz/tpviz/internal/probe/decode"
	"github.com/tpviz/tpviz/internal/sample"
)

// Offsets in uv_loop_t, which libuv 1.x keeps stable, and in its uv__loop_internal_fields_t.
const (
	loopInternalFields = 40
	loopBytes          = 640 // enough to include its cached time

	metricsIdleTimeFlag = 1 // UV_METRICS_IDLE_TIME, which Node.js always sets
	fieldsLoopCount     = 8
	metricsBytes        = 128 // uv_metrics_t, which precedes the poll times since libuv 1.45
)

// eventLoop observes the default loop, which the main thread runs.
type eventLoop struct {
	address      uint64
	hasLoopCount bool

	progress     []byte // changes at least once in each iteration
	progressTime time.Duration
}

var errLoopNotFound = errors.New("the default event loop was not found")

func (e *eventLoop) locate(reader *decode.Reader, libuv library) error {
	var minor int
	for _, address := range libuv.findReferences(reader, libuv.symbols[getUVVersion]) {
		_, _ = fmt.Sscanf(reader.ReadString(address, 8), "1.%d.", &minor) // minor stays 0 for other data
	}
	if minor < 39 {
		return cmp.Or(reader.Err, errors.New("the version of libuv is not 1.39 or a later 1.x"))
	}
	e.hasLoopCount = minor >= 45
	// uv_default_loop stores the address of one static variable, the loop, in another.
	references := libuv.findReferences(reader, libuv.symbols[getDefaultLoop])
	for _, pointer := range reader.ReadRecords(references, 0, decode.WordBytes) {
		if slices.Contains(references, pointer.GetWord(0)) {
			e.address = pointer.GetWord(0)
			return nil
		}
	}
	return cmp.Or(reader.Err, errLoopNotFound)
}

func (e *eventLoop) fillSnapshot(snapshot *probe.Snapshot, libuv library, threads []probe.KernelThread, now time.Duration) error {
	reader := &decode.Reader{Memory: libuv.target}
	if e.address == 0 {
		if err := e.locate(reader, libuv); err != nil {
			return err
		}
	}
	pollTimes := uint64(fieldsLoopCount) // provider_entry_time, then provider_idle_time
	if e.hasLoopCount {
		pollTimes += metricsBytes
	}
	loop := reader.ReadRecord(e.address, loopBytes)
	fields := reader.ReadRecord(loop.GetWord(loopInternalFields), pollTimes+2*decode.WordBytes)
	if fields.GetUint32(0)&metricsIdleTimeFlag == 0 {
		return cmp.Or(reader.Err, errors.New("the default event loop does not record its idle time"))
	}
	pool := decode.NewPool("event-loop", "event-loop")
	pool.MinThreads.Value, pool.MaxThreads.Value = 1, 1
	progress := slices.Concat(fields[pollTimes:], loop)
	if loopCount := fields.GetWord(fieldsLoopCount); e.hasLoopCount && loopCount <= math.MaxInt64 {
		pool.Completed = sample.Count(loopCount)
		progress = slices.Concat(fields[pollTimes:], fields[fieldsLoopCount:][:decode.WordBytes])
	}
	// The entry time is nonzero only while the loop waits in its poll.
	isIdle := fields.GetWord(pollTimes) != 0
	if isIdle || !bytes.Equal(progress, e.progress) {
		e.progress, e.progressTime = progress, now
	}
	pool.IterationTime = sample.Nanos(now - e.progressTime)
	if index := slices.IndexFunc(threads, func(thread probe.KernelThread) bool { return thread.IsMain }); index >= 0 {
		main := probe.Thread{TID: threads[index].TID, Pool: len(snapshot.Pools), Activity: probe.ActivityBusy, Completed: pool.Completed}
		if isIdle {
			main.Activity = probe.ActivityIdle
		}
		snapshot.Threads = append(snapshot.Threads, main)
	}
	snapshot.Pools = append(snapshot.Pools, pool)
	return nil
}
