package monitor

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/tpviz/tpviz/internal/recording"
	"github.com/tpviz/tpviz/internal/sample"
)

// speeds are the steps of IncreaseSpeed and DecreaseSpeed. Those below minRealSpeed apply only to a simulation.
var speeds = []float64{0.001, 0.003, 0.01, 0.03, 0.1, 0.25, 0.5, 1, 2, 4, 8, 16, 64, math.Inf(1)}

const minRealSpeed = 0.1

func (c *playbackController) getAdjacentSpeed(direction int) float64 {
	i, exact := slices.BinarySearch(speeds, c.speed)
	if exact || direction < 0 {
		i += direction
	}
	return speeds[min(max(i, 0), len(speeds)-1)]
}

func (c *playbackController) setSpeed(speed float64) {
	if !(speed > 0) {
		return
	}
	if !c.monitor.info.Kind.Traits().Simulated {
		speed = max(speed, minRealSpeed)
	}
	if c.canControlClock() {
		c.sendToSource(sample.Command{Type: sample.SetSpeed, Argument: speed})
	} else if !c.rewound {
		c.monitor.notify("the present has one speed: go back first", false)
		return
	}
	c.speed = speed
}

// updatePosition seeks to the pending target, or else advances playback.
func (c *playbackController) updatePosition(ctx context.Context) error {
	t := c.target
	if t == nil && (!c.rewound || c.paused) {
		return nil
	}
	c.target = nil
	log, err := c.monitor.getLog()
	if err != nil {
		return err
	}
	if t != nil {
		err = c.seekToTarget(ctx, log, *t)
	} else {
		err = c.play(ctx, log)
	}
	if err != nil {
		return err
	}
	c.number, c.at = c.player.number, c.player.at
	switch {
	case c.number < log.End-1:
	case c.monitor.replay != nil:
		c.paused = true
	case c.monitor.info.Capabilities.ControlClock || !c.paused || t.hasTime && t.at > log.Newest:
		c.returnToLive()
	}
	return nil
}

func (c *playbackController) seekToTarget(ctx context.Context, log *recording.SampleLog, t seekTarget) (err error) {
	number := c.number
	if t.hasTime {
		number, err = log.Find(t.at)
		if err != nil {
			return err
		}
		if number == c.number {
			number += t.minStep
		}
	}
	number = min(max(number+t.sampleOffset, log.Start), log.End-1)
	if c.player == nil || !c.player.canReach(log, number) {
		c.player = newPlayer(log, number, c.monitor.replay != nil)
	}
	for c.player.number < number && err == nil {
		err = ctx.Err()
		if err == nil {
			_, err = c.player.advance(log, math.MaxInt64)
		}
	}
	c.playhead, c.playheadUpdatedAt = c.player.at, time.Now()
	return err
}

// play feeds the samples that are due, for at most three quarters of a frame.
func (c *playbackController) play(ctx context.Context, log *recording.SampleLog) error {
	if c.player == nil || !c.player.canReach(log, c.number+1) {
		return c.seekToTarget(ctx, log, seekTarget{}) // the history no longer holds this sample
	}
	now := time.Now()
	elapsed := float64(min(now.Sub(c.playheadUpdatedAt), 2*c.monitor.refresh)+1) * c.speed
	c.playhead, c.playheadUpdatedAt = c.playhead+time.Duration(min(elapsed, float64(log.Newest-c.playhead))), now
	for {
		if advanced, err := c.player.advance(log, c.playhead); !advanced {
			return err
		}
		if time.Since(now) > c.monitor.refresh*3/4 {
			c.playhead = c.player.at
			return nil
		}
	}
}
