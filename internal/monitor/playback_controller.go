package monitor

import (
	"context"
	"math"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/schedule"
)

// playbackController applies pause, step and seek requests. Requests only update target, so key repeats coalesce
// into one seek. Only the goroutine in run accesses its fields.
type playbackController struct {
	monitor *Monitor
	paused  bool
	speed   float64

	rewound     bool // not following the source; always true in a replay
	hasSeeked   bool // since rewound became true
	number      int  // of the sample shown while rewound
	at          time.Duration
	target      *seekTarget
	pendingJump int // direction of a jump that waits for buildIndex, or 0

	player            *player       // nil until the first move
	playhead          time.Duration // playback position, which can lie between samples
	playheadUpdatedAt time.Time     // when playhead last advanced

	sourcePaused bool

	showsSchedule  bool
	loadedSchedule schedule.Interval // in a replay, the times that View.Schedule serves
}

// seekTarget is an optional time plus an offset in samples.
type seekTarget struct {
	at           time.Duration
	hasTime      bool // otherwise the steps count from the sample shown
	sampleOffset int
	minStep      int // the direction in which to move at least one sample
}

func (c *playbackController) run(ctx context.Context) {
	frame := time.NewTimer(math.MaxInt64)
	defer frame.Stop()
	for {
		select {
		case <-ctx.Done():
		case <-c.monitor.requests.wake:
		case <-frame.C:
		}
		requests := c.monitor.requests.takeAll()
		for _, request := range requests {
			request(c) // also after cancellation, so that a save just before Close runs
		}
		if ctx.Err() != nil {
			return
		}
		if c.pendingJump != 0 {
			c.jumpToMark(c.pendingJump)
		}
		err := c.updatePosition(ctx)
		if err == nil {
			err = c.loadReplaySchedule()
		}
		if err != nil && ctx.Err() == nil {
			c.paused, c.player = true, nil
			c.monitor.fail(err)
		}
		c.syncSourceClock()
		c.publish()
		if c.rewound && !c.paused || c.pendingJump != 0 {
			frame.Reset(c.monitor.refresh - time.Since(c.playheadUpdatedAt)%c.monitor.refresh)
		}
	}
}

func (c *playbackController) publish() {
	c.monitor.updateView(func(v *View) bool {
		previous := *v
		v.Paused, v.Speed, v.Rewound = c.paused, c.speed, c.rewound
		if !c.rewound {
			v.Model, v.Findings, c.monitor.isLive = nil, nil, true
		} else if p := c.player; p != nil {
			var known bool
			v.Findings, known = c.monitor.index.getFindings(c.at)
			if !known {
				v.Findings = p.getFindings()
			}
			v.At, v.Model = c.at, p.getSnapshot()
		}
		if v.Replay {
			v.Rewound = !c.isAtReplayEnd()
			v.Ended = !v.Rewound || v.Err != nil
		}
		return v.Model != previous.Model || v.Paused != previous.Paused || v.Speed != previous.Speed || v.Rewound != previous.Rewound
	})
}

func (c *playbackController) isAtReplayEnd() bool {
	return c.monitor.replay != nil && c.number >= c.monitor.replay.End-1
}

// canControlClock reports whether the source's own clock can be controlled now.
func (c *playbackController) canControlClock() bool {
	return c.monitor.info.Capabilities.ControlClock && !c.monitor.View().Ended
}

// syncSourceClock pauses a simulation while the view is paused or rewound, and resumes it afterwards.
func (c *playbackController) syncSourceClock() {
	if shouldPause := c.paused || c.rewound; c.canControlClock() && shouldPause != c.sourcePaused {
		c.sourcePaused = shouldPause
		if shouldPause {
			c.sendToSource(sample.Command{Type: sample.Pause})
		} else {
			c.sendToSource(sample.Command{Type: sample.Resume})
		}
	}
}

// freezeView stops following the source. It returns false if there is no sample yet.
func (c *playbackController) freezeView() bool {
	m := c.monitor
	if !c.rewound && m.replay != nil {
		c.rewound, c.number, c.at = m.replay.End > 0, -1, m.replay.Oldest
	}
	if !c.rewound && m.replay == nil {
		m.updateView(func(v *View) bool {
			if m.liveModel != nil {
				log, _ := m.history.Log() // ingestSample has reported any error
				c.rewound, c.hasSeeked, c.paused, c.number, c.at = true, false, true, log.End-1, v.Newest
				v.At, v.Model, v.Findings, m.isLive = v.Newest, m.liveModel.Snapshot(), m.index.latest, false
			}
			return false
		})
	}
	return c.rewound
}

func (c *playbackController) returnToLive() {
	c.rewound, c.target, c.player, c.pendingJump = false, nil, nil, 0
	if !c.monitor.info.Capabilities.ControlClock {
		c.paused, c.speed = false, 1
	}
}

func (c *playbackController) seekToLatest() {
	if c.monitor.replay != nil {
		c.seek(c.monitor.replay.Newest)
		return
	}
	c.returnToLive()
	c.paused = false
}

func (c *playbackController) togglePause() {
	switch {
	case !c.paused && (c.rewound || c.canControlClock()):
		c.paused = true
	case !c.paused:
		c.freezeView()
	case !c.rewound || !c.hasSeeked:
		c.seekToLatest()
	default:
		if c.target == nil && c.isAtReplayEnd() {
			c.seek(c.monitor.replay.Oldest)
		}
		c.paused, c.playheadUpdatedAt = false, time.Now()
	}
}

// getSeekTarget returns the pending target, creating it if necessary, or nil if there is no sample yet.
func (c *playbackController) getSeekTarget() *seekTarget {
	c.pendingJump = 0
	if c.target == nil && c.freezeView() {
		c.target, c.hasSeeked = &seekTarget{at: c.at}, true
	}
	return c.target
}

func (c *playbackController) step(sampleCount int) {
	if !c.rewound && sampleCount > 0 && c.canControlClock() {
		c.paused = true
		c.syncSourceClock()
		c.sendToSource(sample.Command{Type: sample.Step})
	} else if t := c.getSeekTarget(); t != nil {
		t.sampleOffset, c.paused = t.sampleOffset+sampleCount, true
	}
}

func (c *playbackController) seekBy(offset time.Duration) {
	if !c.rewound && offset >= 0 && c.monitor.replay == nil {
		return
	}
	if t := c.getSeekTarget(); t != nil {
		*t = seekTarget{at: t.at + offset, hasTime: true, minStep: int(max(min(offset, 1), -1))}
	}
}

func (c *playbackController) seek(at time.Duration) {
	if t := c.getSeekTarget(); t != nil {
		*t = seekTarget{at: at, hasTime: true}
	}
}

func (c *playbackController) jumpToMark(direction int) {
	var to time.Duration
	var found, isUnindexed bool
	c.monitor.updateView(func(v *View) bool {
		from, index := v.Newest, &c.monitor.index
		if c.target != nil {
			from = c.target.at
		} else if c.rewound {
			from = c.at
		}
		to, found = index.findAdjacentMark(from, direction)
		isUnindexed = v.Replay && !index.complete && (index.indexedUntil < from || direction > 0 && !found)
		return false
	})
	c.pendingJump = 0
	switch {
	case isUnindexed:
		c.pendingJump, c.paused = direction, true
	case found:
		c.seek(to)
		c.paused = true
	case direction < 0:
		c.monitor.notify("no earlier finding or change", false)
	default:
		c.monitor.notify("no later finding or change", false)
	}
}

func (c *playbackController) send(command sample.Command) {
	switch {
	case command.Type == sample.Focus:
		if c.monitor.source != nil {
			_ = c.monitor.source.Send(command) // a hint, which a source may ignore
		}
	case command.Type == sample.Step:
		c.step(1)
	case command.Type == sample.SetSpeed:
		c.setSpeed(command.Argument)
	case c.monitor.replay != nil:
		c.monitor.notify("a recording cannot be changed", true)
	default:
		c.returnToLive()
		c.sendToSource(command)
	}
}

func (c *playbackController) sendToSource(command sample.Command) {
	if err := c.monitor.source.Send(command); err != nil {
		c.monitor.notify(err.Error(), true)
	}
}
