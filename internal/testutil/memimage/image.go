// Package memimage records what a probe reads from a process and replays it, so that a decoder can
// be tested and fuzzed without its runtime. An image holds only the bytes that were read, with the
// latest value of each, and paths are reduced to their last element.
package memimage

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"testing"
	"time"

	"github.com/fxamacker/cbor/v2"
	"github.com/klauspost/compress/zstd"

	"github.com/tpviz/tpviz/internal/probe"
)

// Image is a recorded probe.Target.
type Image struct {
	Threads  []probe.KernelThread // set by the recording test, for ReadSnapshot
	Expected map[string]int64     // set by the recording test: what the runtime reported of itself

	Modules     []probe.Module
	Arguments   []string
	Environment map[string]string
	Symbols     map[uint64]map[string]probe.Symbol // by Module.Start
	Files       map[uint64]extents                 // by Module.Start
	Memory      extents

	MonotonicTime time.Duration
}

var _ probe.Target = (*Image)(nil)

// Save writes the image to path.
func (i *Image) Save(tb testing.TB, path string) {
	tb.Helper()
	encoded, err := cbor.Marshal(i)
	failOnError(tb, err)
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBestCompression))
	failOnError(tb, err)
	failOnError(tb, os.WriteFile(path, encoder.EncodeAll(encoded, nil), 0o644))
}

// Load reads the image that Save wrote to path.
func Load(tb testing.TB, path string) *Image {
	tb.Helper()
	compressed, err := os.ReadFile(path)
	failOnError(tb, err)
	decoder, err := zstd.NewReader(bytes.NewReader(compressed))
	failOnError(tb, err)
	defer decoder.Close()
	var image Image
	failOnError(tb, cbor.NewDecoder(decoder).Decode(&image))
	return &image
}

func failOnError(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// ReadMemory fails for a range that was not recorded in full.
func (i *Image) ReadMemory(address uint64, buffer []byte) error {
	if i.Memory.read(address, buffer) < len(buffer) {
		return fmt.Errorf("%d bytes at %#x are not in the image", len(buffer), address)
	}
	return nil
}

// ReadBatch implements probe.Memory.
func (i *Image) ReadBatch(reads []probe.Read) error {
	for index, read := range reads {
		reads[index].Failed = i.Memory.read(read.Address, read.Buffer) < len(read.Buffer)
	}
	return nil
}

// WriteMemory changes the image, to test a state that is hard to record.
func (i *Image) WriteMemory(address uint64, data []byte) { i.Memory = i.Memory.write(address, data) }

// ListModules implements probe.Target.
func (i *Image) ListModules() ([]probe.Module, error) { return i.Modules, nil }

// FindSymbols implements probe.Target.
func (i *Image) FindSymbols(module probe.Module, names ...string) (map[string]probe.Symbol, error) {
	symbols := map[string]probe.Symbol{}
	for _, name := range names {
		if symbol, ok := i.Symbols[module.Start][name]; ok {
			symbols[name] = symbol
		}
	}
	return symbols, nil
}

// OpenModule implements probe.Target.
func (i *Image) OpenModule(module probe.Module) (probe.File, error) {
	return replayedFile{i.Files[module.Start]}, nil
}

// ReadArguments implements probe.Target.
func (i *Image) ReadArguments() ([]string, error) { return i.Arguments, nil }

// LookupEnv implements probe.Target.
func (i *Image) LookupEnv(name string) (value string, found bool) {
	value, found = i.Environment[name]
	return value, found
}

// ReadMonotonicTime implements probe.Target.
func (i *Image) ReadMonotonicTime() (time.Duration, error) { return i.MonotonicTime, nil }

type replayedFile struct{ extents }

func (f replayedFile) ReadAt(buffer []byte, offset int64) (int, error) {
	length := f.read(uint64(offset), buffer)
	if length < len(buffer) {
		return length, io.EOF
	}
	return length, nil
}

func (replayedFile) Close() error { return nil }
