package pool

import (
	"context"
	"iter"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tpviz/tpviz/internal/setting"
)

const (
	// targetChunkDuration makes the cost of a task about 1% of a chunk's.
	targetChunkDuration = 100 * time.Microsecond
	maxChunkSize        = 4096
)

// chunkSizer chooses how many consecutive items one task takes. It starts at 1, and stays there
// for items that block or compute for long, so that each can have a worker of its own.
type chunkSizer struct {
	pool *Pool
	size atomic.Int64 // less 1
}

func (s *chunkSizer) getSize() int { return int(s.size.Load()) + 1 }

// getWindow returns how many chunks may be pending: enough for every worker that could block.
func (s *chunkSizer) getWindow() int {
	settings := s.pool.core.Settings()
	return max(settings.Int(setting.MaxThreads), 2*settings.Int(setting.ActiveLimit))
}

// runChunk calls fn with itemCount indexes from start until an error, and adapts the size to the time taken.
func (s *chunkSizer) runChunk(t *Task, start, itemCount int, fn func(t *Task, index int) error) error {
	startTime := s.pool.scheduler.readClock()
	for i := range itemCount {
		if err := t.Checkpoint(); err != nil {
			return err
		}
		if err := fn(t, start+i); err != nil {
			return err
		}
	}
	if !s.pool.scheduler.isInBubble { // where computing takes no time, but blocking does
		duration := max(s.pool.scheduler.readClock()-startTime, 1)
		size := min(int64(targetChunkDuration)*int64(itemCount)/int64(duration), 16*int64(itemCount), maxChunkSize)
		s.size.Store(max(size, 1) - 1)
	}
	return nil
}

// readChunks groups items into chunks. A chunk also ends once reading it has taken
// targetChunkDuration, so that a slow source delays an item only until the next.
func (s *chunkSizer) readChunks[T any](items iter.Seq[T]) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		var chunk []T
		size, startTime := 1, s.pool.scheduler.readClock()
		for item := range items {
			chunk = append(chunk, item)
			isPowerOfTwo := len(chunk)&(len(chunk)-1) == 0 // the clock is too slow to read for each item
			if len(chunk) < size && (!isPowerOfTwo || s.pool.scheduler.readClock()-startTime < targetChunkDuration) {
				continue
			}
			if !yield(chunk) {
				return
			}
			size, startTime = s.getSize(), s.pool.scheduler.readClock()
			chunk = make([]T, 0, size)
		}
		if len(chunk) > 0 {
			yield(chunk)
		}
	}
}

// forEachIndex calls fn with each index below count, in chunks.
func (p *Pool) forEachIndex(ctx context.Context, count int, fn func(t *Task, index int) error) error {
	sizer, g := &chunkSizer{pool: p}, p.Group(ctx)
	g.SetLimit(sizer.getWindow())
	// The last chunks are small, so that the workers finish together.
	minChunkCount := 4 * p.core.Settings().Int(setting.ActiveLimit)
	for nextIndex := 0; nextIndex < count && g.err.Load() == nil; {
		start, size := nextIndex, min(sizer.getSize(), 1+(count-nextIndex-1)/minChunkCount)
		nextIndex += size
		g.Go(func(t *Task) error { return sizer.runChunk(t, start, size, fn) }, OverLimit())
	}
	return g.Wait()
}

// ForEach calls fn for each item, in parallel, and returns the first error or panic, after which
// no further item starts. Consecutive items share a task if they are short, so one item must not
// wait for another. The queue limit does not apply: about Config.MaxThreads tasks are pending at most.
func (p *Pool) ForEach[T any](ctx context.Context, items []T, fn func(*Task, T) error) error {
	return p.forEachIndex(ctx, len(items), func(t *Task, i int) error { return fn(t, items[i]) })
}

// Map is like [Pool.ForEach], and returns the results in the order of items, or nil and the error.
func (p *Pool) Map[T, R any](ctx context.Context, items []T, fn func(*Task, T) (R, error)) ([]R, error) {
	results := make([]R, len(items))
	err := p.forEachIndex(ctx, len(items), func(t *Task, i int) (err error) {
		results[i], err = fn(t, items[i])
		return err
	})
	if err != nil {
		return nil, err
	}
	return results, nil
}

// ForEachSeq is [Pool.ForEach] for an iterator, which it reads on the calling goroutine, a bounded
// number of items ahead.
func (p *Pool) ForEachSeq[T any](ctx context.Context, items iter.Seq[T], fn func(*Task, T) error) error {
	sizer, g := &chunkSizer{pool: p}, p.Group(ctx)
	g.SetLimit(sizer.getWindow())
	defer g.ctx.finish() // if items panics
	for chunk := range sizer.readChunks(items) {
		g.Go(func(t *Task) error {
			return sizer.runChunk(t, 0, len(chunk), func(t *Task, i int) error { return fn(t, chunk[i]) })
		}, OverLimit())
		if g.err.Load() != nil {
			break
		}
	}
	return g.Wait()
}

// MapSeq yields fn's result for each item, in order. It reads items as [Pool.ForEachSeq] does, and
// yields between two reads. The first error in that order is yielded last. When the loop ends, for
// any reason, the remaining tasks are cancelled and waited for.
func (p *Pool) MapSeq[T, R any](ctx context.Context, items iter.Seq[T], fn func(*Task, T) (R, error)) iter.Seq2[R, error] {
	return func(yield func(R, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		sizer := &chunkSizer{pool: p}
		var pending []*Future[[]R]
		defer func() {
			cancel()
			for _, f := range pending {
				_, _ = f.Wait(context.Background())
			}
		}()
		yieldOldest := func() bool {
			results, err := pending[0].Wait(context.Background())
			pending = slices.Delete(pending, 0, 1)
			for _, result := range results {
				if !yield(result, nil) {
					return false
				}
			}
			if err != nil {
				yield(*new(R), err)
			}
			return err == nil
		}
		for chunk := range sizer.readChunks(items) {
			pending = append(pending, p.mapChunk(ctx, sizer, chunk, fn))
			for len(pending) > 0 && (len(pending) >= sizer.getWindow() || pending[0].done.isSet()) {
				if !yieldOldest() {
					return
				}
			}
		}
		for len(pending) > 0 && yieldOldest() {
			continue
		}
	}
}

// mapChunk returns a future whose value is the results before the first error or panic.
func (p *Pool) mapChunk[T, R any](ctx context.Context, sizer *chunkSizer, chunk []T, fn func(*Task, T) (R, error)) *Future[[]R] {
	return p.Go(ctx, func(t *Task) (results []R, err error) {
		results = make([]R, 0, len(chunk))
		defer func() {
			if recovered := recover(); recovered != nil {
				err = p.reportPanic(recovered)
			}
		}()
		err = sizer.runChunk(t, 0, len(chunk), func(t *Task, i int) error {
			result, err := fn(t, chunk[i])
			if err == nil {
				results = append(results, result)
			}
			return err
		})
		return results, err
	}, OverLimit())
}
