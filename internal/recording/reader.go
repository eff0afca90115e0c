package recording

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
)

// Reader is an open recording.
type Reader struct {
	SampleLog        // empty, and without Info, if the file is truncated before its first sample
	Path      string // empty unless it came from Open
	Truncated bool   // it was never closed, or its end is missing
	Failure   string // why the source stopped, if it failed

	closer io.Closer
}

// Open checks and indexes a recording. Its errors name the file.
func Open(path string) (*Reader, error) {
	// Opening a FIFO that has no writer would block forever.
	if stat, err := os.Stat(path); err == nil && !stat.Mode().IsRegular() {
		return nil, fmt.Errorf("%s: %w: it is not a regular file", path, ErrNotRecording)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	r, err := Read(file)
	if err != nil {
		file.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	r.Path, r.closer = path, file
	return r, nil
}

// Close releases the file.
func (r *Reader) Close() error {
	if r.closer == nil {
		return nil
	}
	return r.closer.Close()
}

// Read verifies every checksum in a recording and indexes it. Samples are decoded on demand.
func Read(file io.ReaderAt) (*Reader, error) {
	r := &Reader{file: file, Truncated: true}
	scan := scanner{in: bufio.NewReaderSize(io.NewSectionReader(file, 0, math.MaxInt64), 1<<16)}
	err := scan.readSignature()
	for err == nil && r.Truncated {
		var b block
		b, err = scan.readBlock()
		if err == nil {
			err = r.indexBlock(b, scan.payload)
		}
		if errors.Is(err, ErrCorrupt) && r.End > 0 {
			err = fmt.Errorf("%w; its first %d bytes, up to %v, are valid and open if copied to a new file",
				err, b.offset, r.Newest.Round(100*time.Millisecond))
		}
	}
	if err == nil && !scan.hasOnlyZerosLeft() {
		err = newCorruptError("data follows the trailer, at byte %d", scan.offset)
	}
	if err != nil && !errors.Is(err, errTruncated) {
		return nil, err
	}
	if r.End > 0 {
		first, err := r.NewCursor(0).Next()
		if err != nil {
			return nil, err
		}
		r.Oldest = first.At
	}
	return r, nil
}

func (r *Reader) indexBlock(b block, payload []byte) error {
	if (b.Kind == fileHeaderBlock) != (b.offset == int64(signatureSize)) {
		return newCorruptError("the block at byte %d has kind %q, but only the first must be a header", b.offset, b.Kind)
	}
	switch b.Kind {
	case fileHeaderBlock:
		h, _, err := decodePayload[fileHeader](payload)
		if err != nil {
			return err
		}
		r.Info, r.mapping = h.Info, newColumnMapping(h.Columns)
		if err := h.Info.Topology.Validate(); err != nil {
			return newCorruptError("%v", err)
		}
		r.sanitizer = sample.NewSanitizer(h.Info.Topology)
	case trailerBlock:
		end, _, err := decodePayload[trailer](payload)
		r.Truncated, r.Failure, r.Partial = false, end.Failure, end.Partial
		return err
	case scheduleBlock:
		if last := len(r.scheduleBlocks) - 1; b.Last > maxTime || last >= 0 && b.Last < r.scheduleBlocks[last].Last {
			return newCorruptError("the schedule block at byte %d is out of sequence", b.offset)
		}
		r.scheduleBlocks = append(r.scheduleBlocks, b)
	case keyBlock, deltaBlock:
		if b.Number != uint32(r.End) || b.SampleCount == 0 || b.SampleCount > maxBlockSamples || b.Last < r.Newest || b.Last > maxTime ||
			b.Kind == deltaBlock && !r.hasRecentKey() {
			return newCorruptError("the block at byte %d is out of sequence: it has %d samples from number %d, expected from %d", b.offset, b.SampleCount, b.Number, r.End)
		}
		b.start = r.End
		r.blocks, r.End, r.Newest = append(r.blocks, b), b.end(), b.Last
	}
	return nil
}

func (r *Reader) hasRecentKey() bool {
	for i := len(r.blocks) - 1; i >= 0 && r.End-r.blocks[i].start < maxKeyDistance; i-- {
		if r.blocks[i].Kind == keyBlock {
			return true
		}
	}
	return false
}

var errTruncated = errors.New("the recording is truncated")

// scanner reads the blocks of a file in order.
type scanner struct {
	in      *bufio.Reader
	offset  int64
	payload []byte
}

func (s *scanner) read(destination []byte) (int, error) {
	n, err := io.ReadFull(s.in, destination)
	s.offset += int64(n)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errTruncated
	}
	return n, err
}

func (s *scanner) readSignature() error {
	var start [signatureSize]byte
	n, err := s.read(start[:])
	switch version := binary.LittleEndian.Uint32(start[len(signature):]); {
	case !strings.HasPrefix(signature, string(start[:min(n, len(signature))])):
		return ErrNotRecording
	case err == nil && version > Version:
		return fmt.Errorf("%w: it is in format %d, and this one reads up to %d", ErrNewerFormat, version, Version)
	case err == nil && version == 0:
		return newCorruptError("the format version is 0")
	}
	return err
}

func (s *scanner) readBlock() (block, error) {
	b := block{offset: s.offset}
	var raw [blockHeaderSize]byte
	if _, err := s.read(raw[:]); err != nil {
		return b, err
	}
	var ok bool
	b.blockHeader, ok = parseBlockHeader(&raw)
	if !ok || b.Size > maxBlockBytes {
		return b, s.classifyChecksumError(b, raw[:])
	}
	s.payload = slices.Grow(s.payload[:0], int(b.Size))[:b.Size]
	if _, err := s.read(s.payload); err != nil {
		return b, err
	}
	if checksum(s.payload) != b.Checksum {
		return b, s.classifyChecksumError(b, s.payload)
	}
	return b, nil
}

// classifyChecksumError distinguishes corruption from a power failure, after which a file can end in zeros.
func (s *scanner) classifyChecksumError(b block, data []byte) error {
	if bytes.HasSuffix(data, make([]byte, 4)) && s.hasOnlyZerosLeft() {
		return errTruncated
	}
	return newCorruptError("the block at byte %d fails its checksum", b.offset)
}

func (s *scanner) hasOnlyZerosLeft() bool {
	for range maxBlockBytes {
		if b, err := s.in.ReadByte(); err != nil || b != 0 {
			return errors.Is(err, io.EOF)
		}
	}
	return false
}
