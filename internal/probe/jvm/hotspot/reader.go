package hotspot

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/tpviz/tpviz/internal/probe"
)

const (
	wordBytes  = 8
	pageBytes  = 4096 // the smallest page size: a read that stays inside one cannot fail in part
	arenaBytes = 64 << 10

	maxCStringBytes = 256
)

// reader reads the target's memory. After its first error every read returns zeros, which ends any
// traversal, so a decoder checks for an error once, with takeError.
type reader struct {
	memory    probe.Memory
	err       error
	readCount int
	arena     []byte // backs the results of readBytes until takeError
}

// Failf records an error, unless one is already recorded.
func (r *reader) Failf(format string, arguments ...any) {
	if r.err == nil {
		r.err = fmt.Errorf(format, arguments...)
	}
}

// HasFailed reports whether an error is recorded.
func (r *reader) HasFailed() bool { return r.err != nil }

// takeError returns and clears the recorded error, and invalidates the results of readBytes.
func (r *reader) takeError() error {
	err := r.err
	r.err, r.arena = nil, r.arena[:0]
	return err
}

func (r *reader) readBytes(address uint64, length int) []byte {
	if length > cap(r.arena)-len(r.arena) {
		r.arena = make([]byte, 0, max(length, arenaBytes))
	}
	start := len(r.arena)
	r.arena = r.arena[:start+length]
	buffer := r.arena[start : start+length : start+length]
	if r.err == nil && length > 0 {
		r.readCount++
		r.err = r.memory.ReadMemory(address, buffer)
	}
	if r.err != nil {
		clear(buffer)
	}
	return buffer
}

// readUint reads an unsigned integer of size bytes.
func (r *reader) readUint(address uint64, size int) uint64 {
	return decodeUint(r.readBytes(address, size))
}

func (r *reader) readWord(address uint64) uint64 { return r.readUint(address, wordBytes) }

// readLength reads a 32-bit length, and fails if it exceeds limit.
func (r *reader) readLength(address uint64, limit int, description string) int {
	count := r.readUint(address, 4)
	if count > uint64(limit) {
		r.Failf("%s has %d elements, above the limit of %d", description, count, limit)
		return 0
	}
	return int(count)
}

func (r *reader) readCString(address uint64) string {
	const chunkBytes = 32
	var text []byte
	for len(text) < maxCStringBytes {
		chunk := r.readBytes(address, min(chunkBytes, countBytesToPageEnd(address)))
		prefix, _, isTerminated := bytes.Cut(chunk, []byte{0})
		text = append(text, prefix...)
		if isTerminated {
			return string(text)
		}
		address += uint64(len(chunk))
	}
	r.Failf("C string before %#x is longer than %d bytes", address, maxCStringBytes)
	return ""
}

func countBytesToPageEnd(address uint64) int { return int(pageBytes - address%pageBytes) }

// decodeUint decodes a little-endian integer of up to 8 bytes.
func decodeUint(data []byte) uint64 {
	var word [wordBytes]byte
	copy(word[:], data)
	return binary.LittleEndian.Uint64(word[:])
}

// extractUint decodes the integer of size bytes at offset in a structure that was read as data.
func (r *reader) extractUint(data []byte, offset uint64, size int) uint64 {
	if offset > uint64(len(data)) || size > len(data[offset:]) {
		r.Failf("offset %d is outside a structure of %d bytes", offset, len(data))
		return 0
	}
	return decodeUint(data[offset:][:size])
}
