// Package decode has what the probes share for decoding a 64-bit little-endian process.
package decode

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/tpviz/tpviz/internal/probe"
)

// WordBytes is the size of a pointer.
const WordBytes = 8

// Record is a copy of a structure. A field outside it reads as 0, so a wrong offset cannot panic.
type Record []byte

// GetWord returns the 64-bit field at offset.
func (r Record) GetWord(offset uint64) uint64 {
	if offset > uint64(len(r)) || uint64(len(r))-offset < WordBytes {
		return 0
	}
	return binary.LittleEndian.Uint64(r[offset:])
}

// GetUint32 returns the 32-bit field at offset.
func (r Record) GetUint32(offset uint64) uint32 {
	if offset > uint64(len(r)) || uint64(len(r))-offset < 4 {
		return 0
	}
	return binary.LittleEndian.Uint32(r[offset:])
}

// GetByte returns the 8-bit field at offset.
func (r Record) GetByte(offset uint64) byte {
	if offset >= uint64(len(r)) {
		return 0
	}
	return r[offset]
}

// ListWords returns the record as an array of 64-bit values.
func (r Record) ListWords() []uint64 {
	words := make([]uint64, len(r)/WordBytes)
	for index := range words {
		words[index] = binary.LittleEndian.Uint64(r[index*WordBytes:])
	}
	return words
}

// Reader keeps its first error, so that a decoder checks once after a series of reads. Every read
// after an error returns zeros. The caller bounds every size.
type Reader struct {
	Memory    probe.Memory
	Err       error
	ReadCount int // records read so far, for a Throttle
}

// ReadRecord returns size bytes at address, or nil after an error.
func (r *Reader) ReadRecord(address, size uint64) Record {
	if r.Err != nil {
		return nil
	}
	record := make(Record, size)
	r.ReadCount++
	r.Err = r.Memory.ReadMemory(address, record)
	if r.Err != nil {
		return nil
	}
	return record
}

// ReadWord returns the 64-bit value at address.
func (r *Reader) ReadWord(address uint64) uint64 { return r.ReadRecord(address, WordBytes).GetWord(0) }

// ReadUint32 returns the 32-bit value at address.
func (r *Reader) ReadUint32(address uint64) uint32 { return r.ReadRecord(address, 4).GetUint32(0) }

// ReadRecords returns size bytes at offset from each of addresses, in one batch. An unmapped one
// gives a nil Record and is not an error.
func (r *Reader) ReadRecords(addresses []uint64, offset, size uint64) []Record {
	records := make([]Record, len(addresses))
	if r.Err != nil {
		return records
	}
	buffer := make([]byte, uint64(len(addresses))*size)
	reads := make([]probe.Read, len(addresses))
	for index, address := range addresses {
		reads[index] = probe.Read{Address: address + offset, Buffer: buffer[uint64(index)*size:][:size]}
	}
	r.ReadCount += len(reads)
	r.Err = r.Memory.ReadBatch(reads)
	for index, read := range reads {
		if r.Err == nil && !read.Failed {
			records[index] = read.Buffer
		}
	}
	return records
}

// ScanRecords calls visit with size bytes at offset from each of addresses, or with nil if they are
// not mapped. It reads a run of ascending, nearby addresses as one range, which is several times
// cheaper for objects allocated in sequence. A Record is valid only during the call.
func (r *Reader) ScanRecords(addresses []uint64, offset, size uint64, visit func(Record)) {
	const batchLength, maxGapBytes = 256, 1024
	buffer := make([]byte, batchLength*max(size, maxGapBytes))
	var reads []probe.Read
	for batch := range slices.Chunk(addresses, batchLength) {
		reads = reads[:0]
		unused := buffer
		for first := 0; first < len(batch); {
			last := first
			for last+1 < len(batch) && batch[last+1] > batch[last] && batch[last+1]-batch[last] <= maxGapBytes {
				last++
			}
			length := batch[last] - batch[first] + size
			reads = append(reads, probe.Read{Address: batch[first] + offset, Buffer: unused[:length]})
			unused, first = unused[length:], last+1
		}
		r.ReadCount += len(batch)
		if r.Err == nil {
			r.Err = r.Memory.ReadBatch(reads)
		}
		if r.Err != nil {
			return
		}
		for _, read := range reads {
			for isLast := false; !isLast; batch = batch[1:] {
				record := read.Buffer[batch[0]+offset-read.Address:]
				isLast = uint64(len(record)) == size
				if read.Failed {
					visit(nil)
				} else {
					visit(record[:size])
				}
			}
		}
	}
}

// ReadString returns the NUL-terminated string at address, truncated to maxBytes. It is empty if
// that range is not mapped.
func (r *Reader) ReadString(address, maxBytes uint64) string {
	text, _, _ := bytes.Cut(r.ReadRecords([]uint64{address}, 0, maxBytes)[0], []byte{0})
	return string(text)
}
