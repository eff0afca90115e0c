package recording

import (
	"bytes"
	"errors"
	"io"
	"testing"
	"time"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/analysis/report"
)

// replayBytes decodes data and builds its metrics and report, as a replay does.
func replayBytes(t *testing.T, data []byte) {
	r, err := Read(bytes.NewReader(data))
	if err != nil {
		return
	}
	m, builder, read := metrics.New(r.Info), report.NewBuilder(r.Info), 0
	for s, err := range r.All() {
		if err != nil {
			return
		}
		m.Add(s)
		m.CPUs(nil)
		builder.Add(s)
		read++
	}
	if err := errors.Join(builder.Report().WriteJSON(io.Discard), builder.Report().WriteText(io.Discard)); err != nil {
		t.Fatal(err)
	}
	if read != r.End {
		t.Fatalf("%d of %d samples were read", read, r.End)
	}
	if number, err := r.Find(r.Newest / 2); read > 0 && (err != nil || number < 0 || number >= read) {
		t.Fatalf("found sample %d of %d: %v", number, read, err)
	}
}

func FuzzFile(f *testing.F) {
	f.Add(record(f, testInfo, generateSamples(15)))
	f.Fuzz(replayBytes)
}

func decompressPayload(f *testing.F, data []byte, offset int64) []byte {
	l, _ := parseBlockHeader((*[blockHeaderSize]byte)(data[offset:]))
	uncompressed, err := decompressor().DecodeAll(data[offset+blockHeaderSize:][:l.Size], nil)
	if err != nil {
		f.Fatal(err)
	}
	return uncompressed
}

// FuzzBlocks bypasses the checksums and the compression, which reject nearly every input of FuzzFile.
func FuzzBlocks(f *testing.F) {
	data := record(f, testInfo, generateSamples(11))
	blocks := mustRead(f, data).blocks
	f.Add(decompressPayload(f, data, int64(signatureSize)), decompressPayload(f, data, blocks[0].offset), decompressPayload(f, data, blocks[1].offset))
	f.Fuzz(func(t *testing.T, header, key, delta []byte) {
		file := appendSignature(nil)
		labels := []blockHeader{{Kind: fileHeaderBlock}, {Kind: keyBlock, SampleCount: 1}, {Kind: deltaBlock, SampleCount: 10, Last: time.Second, Number: 1}}
		for i, uncompressed := range [][]byte{header, key, delta} {
			file = append(file, encodeBlock(labels[i], compressor().EncodeAll(uncompressed, nil))...)
		}
		replayBytes(t, file)
	})
}
