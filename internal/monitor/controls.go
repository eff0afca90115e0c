package monitor

import (
	"sync"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
)

// The control methods return immediately, and take effect in call order.

// TogglePause pauses or resumes the view, and a simulation's clock. After a seek it resumes playback from there;
// otherwise it returns to the latest sample.
func (m *Monitor) TogglePause() { m.requests.push((*playbackController).togglePause) }

// Step pauses and moves by sampleCount samples. At the latest sample of a simulation it runs one scheduler
// decision.
func (m *Monitor) Step(sampleCount int) {
	m.requests.push(func(c *playbackController) { c.step(sampleCount) })
}

// SeekBy moves by an amount of the source's time.
func (m *Monitor) SeekBy(offset time.Duration) {
	m.requests.push(func(c *playbackController) { c.seekBy(offset) })
}

// Seek moves to a time on the source's clock.
func (m *Monitor) Seek(at time.Duration) { m.requests.push(func(c *playbackController) { c.seek(at) }) }

// JumpToMark pauses at the next mark, or at the previous one if direction is negative.
func (m *Monitor) JumpToMark(direction int) {
	m.requests.push(func(c *playbackController) { c.jumpToMark(direction) })
}

// SeekToLatest returns to the live view, or seeks to the end of a replay.
func (m *Monitor) SeekToLatest() { m.requests.push((*playbackController).seekToLatest) }

// IncreaseSpeed selects the next higher speed.
func (m *Monitor) IncreaseSpeed() {
	m.requests.push(func(c *playbackController) { c.setSpeed(c.getAdjacentSpeed(+1)) })
}

// DecreaseSpeed selects the next lower speed.
func (m *Monitor) DecreaseSpeed() {
	m.requests.push(func(c *playbackController) { c.setSpeed(c.getAdjacentSpeed(-1)) })
}

// SetSpeed sets the speed of playback and of a simulation, as a multiple of real time.
func (m *Monitor) SetSpeed(speed float64) {
	m.requests.push(func(c *playbackController) { c.setSpeed(speed) })
}

// Save writes the history to a new file, with a generated name if path is empty. A Notice reports the result.
func (m *Monitor) Save(path string) { m.requests.push(func(*playbackController) { m.save(path) }) }

// Send passes a command to the source; a Notice reports a rejection. A setting change or an injection first
// returns to the live view. Pause and Resume are for Ctrl-Z: they reach a live pool before Send returns, and are
// dropped for other sources.
func (m *Monitor) Send(command sample.Command) {
	if command.Type != sample.Pause && command.Type != sample.Resume {
		m.requests.push(func(c *playbackController) { c.send(command) })
	} else if m.source != nil && m.info.Kind.Traits().RunsRealLoad {
		_ = m.source.Send(command) // a source that has ended has no clock to stop
	}
}

// requestQueue is an unbounded queue of requests to the playbackController.
type requestQueue struct {
	mu      sync.Mutex
	pending []func(*playbackController)
	wake    chan struct{}
}

func (q *requestQueue) push(request func(*playbackController)) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.pending = append(q.pending, request)
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

func (q *requestQueue) takeAll() []func(*playbackController) {
	q.mu.Lock()
	defer q.mu.Unlock()
	pending := q.pending
	q.pending = nil
	return pending
}
