package recording

import (
	"bytes"
	"sync"
	"time"

	"github.com/fxamacker/cbor/v2"
	"github.com/klauspost/compress/zstd"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/schedule"
)

// A payload is one zstd frame that holds a sequence of CBOR items.

// fileHeader is the payload of the first block. Info is stored by its fields' names.
type fileHeader struct {
	Info    sample.Info `cbor:"info"`
	Columns []string    `cbor:"columns"`
}

// blockContents is the first item in a block of samples. Byte strings follow: the gaps of each listed
// column, then the values of each.
type blockContents struct {
	Texts   [][]byte       `cbor:"texts"`
	Columns []storedColumn `cbor:"columns"`
}

type storedColumn struct {
	_         struct{} `cbor:",toarray"`
	Index     int      // into header.Columns
	Predictor predictor
	Unit      int64
}

// trailer is the payload of the last block.
type trailer struct {
	Failure string `cbor:"failure,omitempty"`
	Partial bool   `cbor:"excerpt,omitempty"`
}

const maxArrayLength = 1 << 18

// The options are constants, so neither these nor the zstd constructors can fail.
var (
	cborEncoding, _ = cbor.EncOptions{Time: cbor.TimeRFC3339Nano, NilContainers: cbor.NilContainerAsNull}.EncMode()
	cborDecoding, _ = cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid, MaxArrayElements: maxArrayLength}.DecMode()
)

// The process shares one compressor, because its tables are large.
var (
	compressorMutex sync.Mutex
	compressor      = sync.OnceValue(func() *zstd.Encoder {
		z, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithLowerEncoderMem(true),
			zstd.WithWindowSize(1<<17), zstd.WithEncoderCRC(false), zstd.WithAllLitEntropyCompression(true))
		return z
	})
	decompressor = sync.OnceValue(func() *zstd.Decoder {
		z, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxBlockBytes))
		return z
	})
)

// minSeparateBlockBytes is the size above which an item compresses better with its own entropy table.
const minSeparateBlockBytes = 400

// encodePayload compresses one CBOR item and the byte strings that follow it.
func encodePayload[T fileHeader | blockContents | trailer | schedule.Batch](first T, rest ...[]byte) ([]byte, error) {
	compressorMutex.Lock()
	defer compressorMutex.Unlock()
	var out bytes.Buffer
	z := compressor()
	z.Reset(&out)
	items := cborEncoding.NewEncoder(z)
	if err := items.Encode(first); err != nil {
		return nil, err
	}
	previous := 0
	for _, item := range rest {
		if max(len(item), previous) >= minSeparateBlockBytes {
			if err := z.Flush(); err != nil {
				return nil, err
			}
		}
		if err := items.Encode(item); err != nil {
			return nil, err
		}
		previous = len(item)
	}
	err := z.Close()
	return out.Bytes(), err
}

// decodePayload returns a payload's first item, and the encoded items after it.
func decodePayload[T fileHeader | blockContents | trailer | schedule.Batch](payload []byte) (first T, rest []byte, err error) {
	uncompressed, err := decompressor().DecodeAll(payload, nil)
	if err == nil {
		rest, err = cborDecoding.UnmarshalFirst(uncompressed, &first)
	}
	if err != nil {
		return first, nil, newCorruptError("%v", err)
	}
	return first, rest, nil
}

// encodeHeader returns a recording's signature and header block.
func encodeHeader(info sample.Info) ([]byte, error) {
	payload, err := encodePayload(fileHeader{Info: info, Columns: listColumnNames()})
	return append(appendSignature(nil), encodeBlock(blockHeader{Kind: fileHeaderBlock}, payload)...), err
}

// encodeTrailer returns a recording's last block.
func encodeTrailer(last time.Duration, end trailer) ([]byte, error) {
	payload, err := encodePayload(end)
	return encodeBlock(blockHeader{Kind: trailerBlock, Last: last}, payload), err
}

func listColumnNames() []string {
	names := make([]string, len(schema.columns))
	for i, col := range schema.columns {
		names[i] = col.name
	}
	return names
}
