package poolsampler

import (
	"fmt"
	"path"
	"runtime"
	"strings"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/pool"
)

const (
	// runtime.Stack stops the world, so its result is cached for stackCacheDuration.
	stackCacheDuration = time.Second
	maxDumpBytes       = 16 << 20
	maxFrameCount      = 24
)

var noWorker = workerKey{sample.Unknown, sample.Unknown}

// focus caches the stack of the selected worker.
type focus struct {
	worker         workerKey
	stack          string
	captureTime    time.Duration
	completedCount int64 // the worker's completed count at captureTime
}

// Focus applies a sample.Focus command.
func (s *Sampler) Focus(command sample.Command) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.focus = focus{worker: workerKey{command.Pool, command.Worker}}
}

func (s *Sampler) getBlockedStack(w pool.WorkerStats, now time.Duration) string {
	f := &s.focus
	if w.State != pool.Blocked {
		return ""
	}
	if f.stack == "" || now-f.captureTime >= stackCacheDuration || w.Completed != f.completedCount && now-f.captureTime >= stackCacheDuration/4 {
		f.stack, f.captureTime, f.completedCount = extractFrames(w.Goroutine, dumpStacks()), now, w.Completed
		if s.threads != nil && w.ThreadID != 0 {
			if function := s.threads.ReadWaitChannel(w.ThreadID); function != "" {
				f.stack = strings.TrimSpace("kernel: " + function + "\n" + f.stack)
			}
		}
	}
	if w.Completed != f.completedCount {
		return ""
	}
	return f.stack
}

func dumpStacks() string {
	for size := max(64<<10, 2048*runtime.NumGoroutine()); ; size *= 4 {
		buffer := make([]byte, min(size, maxDumpBytes))
		if n := runtime.Stack(buffer, true); n < len(buffer) || size >= maxDumpBytes {
			return "\n" + string(buffer[:n])
		}
	}
}

// extractFrames returns the frames of one goroutine in dump, one per line: "main.fetch  fetch.go:12".
func extractFrames(goroutine int64, dump string) string {
	_, stack, _ := strings.Cut(dump, fmt.Sprintf("\ngoroutine %d ", goroutine))
	stack, _, _ = strings.Cut(stack, "\n\n")
	var frames []string
	function := ""
	for line := range strings.Lines(stack) {
		if location, isLocation := strings.CutPrefix(line, "\t"); !isLocation {
			function = line[:max(strings.LastIndexByte(line, '('), 0)]
		} else if function != "" && !strings.HasPrefix(function, "created by") && len(frames) < maxFrameCount {
			location, _, _ = strings.Cut(strings.TrimSpace(location), " +0x")
			frames = append(frames, path.Base(function)+"  "+path.Base(location))
		}
	}
	return strings.Join(frames, "\n")
}
