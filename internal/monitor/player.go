package monitor

import (
	"slices"
	"time"

	"github.com/tpviz/tpviz/internal/analysis/diagnose"
	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/recording"
	"github.com/tpviz/tpviz/internal/sample"
)

// player reconstructs the model at an earlier time by replaying the samples before it.
type player struct {
	number int // of the last sample fed
	at     time.Duration

	model          *metrics.Model
	diagnoser      *diagnose.Diagnoser // used until buildIndex reaches this time; nil outside a replay
	cachedSnapshot *metrics.Model      // cached snapshot of model

	cursor    *recording.Cursor
	cursorEnd int
	lookahead *sample.Sample // read, but not yet due
}

// getWarmupSampleCount returns how many samples before number fill the timelines. For large samples it covers only
// the worker histories, which bounds the seek time.
func getWarmupSampleCount(log *recording.SampleLog, number int) int {
	const maxWarmupBytes = 1 << 20 // stored bytes
	return min(max(maxWarmupBytes/log.EstimateSampleBytes(number), metrics.WorkerHistoryLength), metrics.HistoryLength)
}

// newPlayer returns a player positioned at the start of the warm-up for sample number.
func newPlayer(log *recording.SampleLog, number int, needsDiagnoser bool) *player {
	p := &player{number: max(number-getWarmupSampleCount(log, number), log.Start) - 1, model: metrics.New(log.Info)}
	if needsDiagnoser {
		p.diagnoser = diagnose.New(log.Info)
	}
	return p
}

// canReach reports whether advancing to sample number is possible, and faster than a new player.
func (p *player) canReach(log *recording.SampleLog, number int) bool {
	return p.number+1 >= log.Start && number >= p.number && number-p.number <= getWarmupSampleCount(log, number)
}

// advance feeds the next sample, if there is one no later than limit.
func (p *player) advance(log *recording.SampleLog, limit time.Duration) (advanced bool, err error) {
	if p.lookahead == nil {
		if p.number+1 >= log.End {
			return false, nil
		}
		if p.number+1 >= p.cursorEnd {
			p.cursor, p.cursorEnd = log.NewCursor(p.number+1), log.End
		}
		p.lookahead, err = p.cursor.Next()
		if err != nil {
			return false, err
		}
	}
	if p.lookahead.At > limit {
		return false, nil
	}
	p.model.Add(p.lookahead)
	if p.diagnoser != nil {
		p.diagnoser.Add(p.lookahead)
	}
	p.number, p.at, p.lookahead, p.cachedSnapshot = p.number+1, p.lookahead.At, nil, nil
	return true, nil
}

func (p *player) getSnapshot() *metrics.Model {
	if p.cachedSnapshot == nil {
		p.cachedSnapshot = p.model.Snapshot()
	}
	return p.cachedSnapshot
}

func (p *player) getFindings() []diagnose.Finding {
	if p.diagnoser == nil {
		return nil
	}
	return slices.Clone(p.diagnoser.Active())
}
