package recording

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/topology"
)

func TestTruncationLosesAtMostOneSecond(t *testing.T) {
	expected := generateSamples(35)
	var out buffer
	w := NewWriter(&out, testInfo)
	var sizeAfter []int
	for _, s := range expected {
		if err := w.Write(s); err != nil {
			t.Fatal(err)
		}
		w.mu.Lock()
		sizeAfter = append(sizeAfter, out.Len())
		w.mu.Unlock()
	}
	if err := w.Close(nil); err != nil {
		t.Fatal(err)
	}
	for size, compared := 0, 0; size <= out.Len(); size++ {
		r := mustRead(t, out.Bytes()[:size])
		if r.Truncated != (size < out.Len()) {
			t.Fatalf("%d of %d bytes: Truncated is %v", size, out.Len(), r.Truncated)
		}
		// The file had this size while one of the samples was being written, or later.
		written, _ := slices.BinarySearch(sizeAfter, size+1)
		if lost := written - r.End; lost > int(time.Second/sampleInterval) {
			t.Fatalf("%d bytes: %d of %d samples are lost", size, lost, written)
		}
		if r.End != compared && !reflect.DeepEqual(readSamples(t, &r.SampleLog), expected[:r.End]) {
			t.Fatalf("%d bytes: the samples differ", size)
		}
		compared = r.End
	}
}

func TestTrailingZerosAreTruncation(t *testing.T) {
	data := record(t, testInfo, generateSamples(35))
	last := mustRead(t, data).blocks[3]
	for _, size := range []int64{last.offset, last.offset + 10, last.offset + blockHeaderSize + 20} {
		if r := mustRead(t, append(slices.Clone(data[:size]), make([]byte, 4096)...)); !r.Truncated || r.End != last.start {
			t.Errorf("zeros from byte %d: truncated %v with %d samples, expected %d", size, r.Truncated, r.End, last.start)
		}
	}
}

func TestAnyBitFlipIsRejected(t *testing.T) {
	data := record(t, testInfo, generateSamples(25))
	for i := range data {
		flipped := slices.Clone(data)
		flipped[i] ^= 1 << (i % 8)
		if _, err := Read(bytes.NewReader(flipped)); !errors.Is(err, ErrCorrupt) && !errors.Is(err, ErrNotRecording) && !errors.Is(err, ErrNewerFormat) {
			t.Fatalf("byte %d of %d: %v", i, len(data), err)
		}
	}
}

// createWithKeyBlock returns a recording of one key block with this payload and valid checksums.
func createWithKeyBlock(t failer, samples uint8, last time.Duration, uncompressed []byte) []byte {
	start, err := encodeHeader(testInfo)
	if err != nil {
		t.Fatal(err)
	}
	compressorMutex.Lock()
	defer compressorMutex.Unlock()
	return append(start, encodeBlock(blockHeader{Kind: keyBlock, SampleCount: samples, Last: last}, compressor().EncodeAll(uncompressed, nil))...)
}

func TestInvalidFilesReturnSpecificErrors(t *testing.T) {
	good := record(t, testInfo, generateSamples(35))
	blocks := mustRead(t, good).blocks
	newer := slices.Clone(good)
	newer[len(signature)] = Version + 1
	disordered := testInfo
	disordered.Topology = &topology.Topology{CPUs: []topology.CPU{{ID: 1}, {ID: 0}}}
	manyWorkers, _ := encodePayload(blockContents{Columns: []storedColumn{{Index: slices.Index(listColumnNames(), "workers#"), Unit: 1}}},
		[]byte{0}, binary.AppendVarint(nil, 1<<40))

	for name, c := range map[string]struct {
		data     []byte
		expected error
		message  string
	}{
		"text":               {[]byte(`{"source": "live"}`), ErrNotRecording, ""},
		"newer":              {newer, ErrNewerFormat, "format 2"},
		"no machine":         {record(t, sample.Info{}, nil), ErrCorrupt, "has no CPUs"},
		"impossible machine": {record(t, disordered, nil), ErrCorrupt, "invalid CPU"},
		"two joined":         {slices.Concat(good, good), ErrCorrupt, "follows the trailer"},
		"no key block":       {slices.Concat(good[:blocks[0].offset], good[blocks[1].offset:]), ErrCorrupt, "out of sequence"},
		"a block missing":    {slices.Concat(good[:blocks[1].offset], good[blocks[2].offset:]), ErrCorrupt, "out of sequence"},
		"a hole":             {slices.Concat(good[:blocks[2].offset+50], good[blocks[2].offset+60:]), ErrCorrupt, "up to 1s, are valid"},
		"huge when unpacked": {createWithKeyBlock(t, 1, 0, make([]byte, maxBlockBytes+1)), ErrCorrupt, "size"},
		"huge when decoded": {
			slices.Concat(good[:blocks[0].offset], encodeBlock(blockHeader{Kind: keyBlock, SampleCount: 1}, manyWorkers)), ErrCorrupt, "larger than",
		},
	} {
		r, err := Read(bytes.NewReader(c.data))
		if err == nil {
			for _, err = range r.All() { //nolint:revive // only the last error matters
			}
		}
		if !errors.Is(err, c.expected) || !strings.Contains(err.Error(), c.message) {
			t.Errorf("%s: actual %v, expected %v, saying %q", name, err, c.expected, c.message)
		}
	}
}

type limitedFile struct {
	buffer
	capacity int
}

func (d *limitedFile) Write(data []byte) (int, error) {
	n, _ := d.buffer.Write(data[:min(len(data), d.capacity)])
	d.capacity -= n
	if n < len(data) {
		d.capacity = 1 << 20 // later writes succeed, but would leave a gap
		return n, syscall.ENOSPC
	}
	return n, nil
}

func TestAFullDiskIsReportedAndLeavesAReadableFile(t *testing.T) {
	disk := &limitedFile{capacity: 4000}
	w := NewWriter(disk, testInfo)
	var err error
	for _, s := range generateSamples(200) {
		err = w.Write(s)
	}
	if !errors.Is(err, syscall.ENOSPC) || !errors.Is(w.Close(nil), syscall.ENOSPC) {
		t.Errorf("the failure was reported as %v", err)
	}
	if r := mustRead(t, disk.Bytes()); disk.Len() != 4000 || !r.Truncated || len(readSamples(t, &r.SampleLog)) < 10 {
		t.Errorf("%d bytes hold %d samples, truncated %v", disk.Len(), r.End, r.Truncated)
	}
}

func TestSamplesReachTheFileWhenTheSourceStalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out buffer
		w := NewWriter(&out, testInfo)
		for _, s := range generateSamples(4) {
			if err := w.Write(s); err != nil {
				t.Fatal(err)
			}
		}
		time.Sleep(time.Second)
		synctest.Wait()
		if r := mustRead(t, out.Bytes()); r.End != 4 {
			t.Errorf("after a second the file holds %d of 4 samples", r.End)
		}
		if err := w.Close(errors.New("it broke")); err != nil || mustRead(t, out.Bytes()).Failure != "it broke" {
			t.Errorf("the source's failure was not kept (%v)", err)
		}
	})
}

func TestAFileIsOverwrittenOnlyOnRequest(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run.tpviz")
	if err := os.WriteFile(path, bytes.Repeat([]byte("precious"), 1000), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Create(path, testInfo, false); !errors.Is(err, fs.ErrExist) {
		t.Errorf("creating over a file: %v", err)
	}
	if kept, _ := os.ReadFile(path); len(kept) != 8000 {
		t.Errorf("%d bytes are left of the file", len(kept))
	}
	if free := FindUnusedPath(path); filepath.Base(free) != "run-2.tpviz" {
		t.Errorf("the next free name is %s", free)
	}
	w, err := Create(path, testInfo, true)
	if err != nil {
		t.Fatal(err)
	}
	if err := w.Write(&sample.Sample{}); err != nil || w.Close(nil) != nil {
		t.Fatal(err)
	}
	r, err := Open(path)
	if err != nil || r.Truncated || r.Close() != nil {
		t.Errorf("opening what overwrote it: %v", err)
	}
}
