package traced

import (
	"sync"
	"time"

	"github.com/tpviz/tpviz/internal/sys/perf"
)

const (
	drainInterval = 100 * time.Millisecond // a ring holds at least twice this at maxSwitchRate

	// maxBufferedRecords bounds the records between two samples. Past it the rings overflow, which
	// the kernel counts.
	maxBufferedRecords = 1 << 21
)

// collector empties the session's rings between samples, however far apart those are.
type collector struct {
	isCPUWide bool
	timer     *time.Timer

	mu      sync.Mutex
	session *perf.Session // nil once closed
	records []perf.Record

	rateStart       time.Time
	rateRecordCount int
}

func startCollector(session *perf.Session, isCPUWide bool) *collector {
	c := &collector{session: session, isCPUWide: isCPUWide, rateStart: time.Now()}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.timer = time.AfterFunc(drainInterval, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.drain()
	})
	return c
}

func (c *collector) drain() {
	if c.session == nil {
		return
	}
	if previousCount := len(c.records); previousCount < maxBufferedRecords {
		c.records = c.session.Read(c.records)
		c.rateRecordCount += len(c.records) - previousCount
	}
	c.timer.Reset(drainInterval)
}

// take returns the records since the last call.
func (c *collector) take() []perf.Record {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.drain()
	records := c.records
	c.records = make([]perf.Record, 0, len(records))
	return records
}

// measureSwitchRate returns the switches a second since its last result, or 0 within rateWindow of that.
func (c *collector) measureSwitchRate() float64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	elapsed := time.Since(c.rateStart)
	if elapsed < rateWindow {
		return 0
	}
	const recordsPerSwitch = 2
	rate := float64(c.rateRecordCount) / recordsPerSwitch / elapsed.Seconds()
	c.rateStart, c.rateRecordCount = time.Now(), 0
	return rate
}

func (c *collector) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.timer.Stop()
	c.session.Close()
	c.session = nil
}
