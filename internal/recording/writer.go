package recording

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/schedule"
)

// Writer appends samples to a recording. Each reaches the file within a second.
// After a failure it writes nothing more, so that what it did write stays readable.
type Writer struct {
	Path string // empty unless it came from Create

	StoresSchedule bool // Write also stores each Sample.Schedule; set it before the first call

	mu         sync.Mutex
	out        io.WriteCloser // nil once closed
	commit     func() error   // called after each block of samples is written
	encoder    *encoder
	flushTimer *time.Timer // writes a block that no further sample completes
	trailer    trailer
	err        error
}

// NewWriter starts a recording on out. Close closes out.
func NewWriter(out io.WriteCloser, info sample.Info) *Writer {
	return newWriter(out, info, func() error { return nil })
}

func newWriter(out io.WriteCloser, info sample.Info, commit func() error) *Writer {
	w := &Writer{out: out, commit: commit, encoder: newEncoder()}
	w.flushTimer = time.AfterFunc(maxTime, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.flush()
	})
	w.writeBytes(encodeHeader(info))
	return w
}

// Write stores a sample. None is left out, so that a replay gives the same report as the run.
func (w *Writer) Write(s *sample.Sample) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.out == nil {
		return fs.ErrClosed
	}
	if w.err != nil {
		return w.err
	}
	if !w.encoder.hasSamples() {
		w.flushTimer.Reset(blockSpan)
	}
	w.writeSchedule(s.Schedule)
	if w.encoder.add(s) {
		w.flush()
	}
	return w.err
}

// WriteSchedule stores a batch that no sample carried, if StoresSchedule is set. Close returns any error.
func (w *Writer) WriteSchedule(batch *schedule.Batch) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.writeSchedule(batch)
}

func (w *Writer) writeSchedule(batch *schedule.Batch) {
	if w.StoresSchedule && w.out != nil && batch != nil {
		b, err := encodeScheduleBlock(batch)
		w.writeBytes(b.data, err)
	}
}

// Close ends the recording. failure is why the source stopped, or nil. It is safe to call twice.
func (w *Writer) Close(failure error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.out != nil {
		w.flush()
		if failure != nil {
			w.trailer.Failure = failure.Error()
		}
		w.writeBytes(encodeTrailer(w.encoder.base.At, w.trailer))
		w.fail(w.out.Close())
		w.out = nil
	}
	return w.err
}

// Copy writes the samples and the schedule of log, and closes the writer.
func (w *Writer) Copy(log *SampleLog) error {
	w.trailer.Partial = log.Partial
	for s, err := range log.All() {
		if err == nil {
			err = w.Write(s)
		}
		if err != nil {
			_ = w.Close(err) // can only repeat err
			return err
		}
	}
	for _, b := range log.scheduleBlocks {
		payload, err := log.readPayload(&b)
		w.mu.Lock()
		w.writeBytes(encodeBlock(b.blockHeader, payload), err)
		w.mu.Unlock()
	}
	return w.Close(nil)
}

func (w *Writer) flush() {
	w.flushTimer.Stop()
	if w.encoder.hasSamples() {
		_, data, err := w.encoder.finishBlock()
		w.writeBytes(data, err)
		if w.err == nil {
			w.fail(w.commit())
		}
	}
}

func (w *Writer) writeBytes(data []byte, err error) {
	if err == nil && w.err == nil {
		_, err = w.out.Write(data)
	}
	w.fail(err)
}

func (w *Writer) fail(err error) {
	if w.err == nil && err != nil {
		if pathError, ok := errors.AsType[*fs.PathError](err); ok { // the cause first, because the status line truncates
			err = fmt.Errorf("%w (%s)", pathError.Err, pathError.Path)
		}
		w.err = fmt.Errorf("recording stopped: %w", err)
	}
}
