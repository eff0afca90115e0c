// Package recording stores samples compactly, in a file or in memory, and reads them back.
// docs/formats.md describes the stored form.
package recording

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"time"
)

// Version is the format that this program writes. Adding a column does not change it.
const Version = 1

// Extension is the conventional file name extension of a recording.
const Extension = ".tpviz"

// Errors from reading a recording.
var (
	ErrNotRecording = errors.New("not a tpviz recording")
	ErrNewerFormat  = errors.New("recorded by a newer tpviz")
	ErrCorrupt      = errors.New("the recording is damaged")
)

func newCorruptError(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrCorrupt, fmt.Sprintf(format, args...))
}

// Limits that bound a reader's memory use.
const (
	maxBlockBytes   = 32 << 20 // compressed or not
	maxSampleBytes  = 64 << 20 // in memory
	maxBlockSamples = 64
	maxKeyDistance  = 1024 // samples from one key block to the next
	maxTime         = 10 * 365 * 24 * time.Hour
)

// The signature and the block headers are zstd skippable frames, so that `zstd -d` reads a recording.
const (
	signature        = "\x57\x2a\x4d\x18\x0c\x00\x00\x00tpvizrec"
	signatureSize    = len(signature) + 4 // the version follows
	blockHeaderMagic = 0x184d2a58
	blockHeaderSize  = 34
)

func appendSignature(out []byte) []byte {
	return binary.LittleEndian.AppendUint32(append(out, signature...), Version)
}

// blockKind identifies a block's payload. Readers skip unknown kinds.
type blockKind uint8

const (
	fileHeaderBlock blockKind = 'H'
	keyBlock        blockKind = 'K' // samples, of which the first has no base
	deltaBlock      blockKind = 'D' // samples that continue the block before
	scheduleBlock   blockKind = 'S' // one schedule.Batch
	trailerBlock    blockKind = 'E' // the trailer, which a truncated recording lacks
)

// blockHeader precedes each block, so that a file can be indexed without being decompressed.
type blockHeader struct {
	Magic, Length  uint32
	Kind           blockKind
	SampleCount    uint8
	Number         uint32        // of the first sample, so that a missing block is noticed
	Last           time.Duration // of the last sample
	Size, Checksum uint32        // of the payload
	HeaderChecksum uint32
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(data []byte) uint32 { return crc32.Checksum(data, castagnoli) }

// encodeBlock returns the header followed by the payload.
func encodeBlock(header blockHeader, payload []byte) []byte {
	header.Magic, header.Length = blockHeaderMagic, blockHeaderSize-8
	header.Size, header.Checksum = uint32(len(payload)), checksum(payload)
	out, _ := binary.Append(make([]byte, 0, blockHeaderSize+len(payload)), binary.LittleEndian, header) // fixed size: cannot fail
	binary.LittleEndian.PutUint32(out[blockHeaderSize-4:], checksum(out[:blockHeaderSize-4]))
	return append(out, payload...)
}

func parseBlockHeader(data *[blockHeaderSize]byte) (header blockHeader, ok bool) {
	_, err := binary.Decode(data[:], binary.LittleEndian, &header)
	return header, err == nil && header.Magic == blockHeaderMagic && header.HeaderChecksum == checksum(data[:blockHeaderSize-4])
}
