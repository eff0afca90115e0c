package topology

import (
	"encoding/binary"
	"errors"
	"slices"
)

// groupSize is the width of a Windows processor group. There, a CPU's ID is group*64 + bit.
const groupSize = 64

// The kinds of SYSTEM_LOGICAL_PROCESSOR_INFORMATION_EX record.
const (
	relationCore = iota
	relationNode
	relationCache
	relationPackage
)

// relation is one such record, without its header.
type relation []byte

// decodeRelations decodes what GetLogicalProcessorInformationEx returns on 64-bit Windows.
func decodeRelations(records []byte) (*Topology, error) {
	const header, minRecordBytes = 8, 48
	byKind := map[uint32][]relation{}
	for len(records) >= header {
		kind, size := binary.LittleEndian.Uint32(records), int(binary.LittleEndian.Uint32(records[4:]))
		if size < minRecordBytes || size > len(records) {
			return nil, errors.New("the processor information is malformed")
		}
		byKind[kind] = append(byKind[kind], records[header:size])
		records = records[size:]
	}

	t := &Topology{}
	var classes []int // of efficiency, by core: higher is faster
	for core, r := range byKind[relationCore] {
		classes = append(classes, int(r[1]))
		for _, id := range r.decodeCPUs(22) {
			t.CPUs = append(t.CPUs, CPU{ID: id, Core: core, Node: None, Allowed: true})
		}
	}
	if len(t.CPUs) == 0 {
		return nil, errors.New("the processor information lists no cores")
	}
	slices.SortFunc(t.CPUs, func(a, b CPU) int { return a.ID - b.ID })
	t.assignKinds(classes, slices.Compact(slices.Sorted(slices.Values(classes)))[1:])
	for number, r := range byKind[relationPackage] {
		t.updateCPUs(r.decodeCPUs(22), func(cpu *CPU) { cpu.Package = number })
	}
	for _, r := range byKind[relationNode] {
		t.updateCPUs(r.decodeCPUs(22), func(cpu *CPU) { cpu.Node = int(binary.LittleEndian.Uint32(r)) })
	}
	for _, r := range byKind[relationCache] {
		cache := r.decodeCache()
		cache.CPUs = t.filterOnline(r.decodeCPUs(30))
		if cache.Type != "" && cache.CPUs != nil {
			t.Caches = append(t.Caches, cache)
		}
	}
	t.sortCaches()
	return t, nil
}

// decodeCPUs reads the count of group masks at offset, and the masks after it. Older versions of
// Windows leave the count at 0 and give one mask.
func (r relation) decodeCPUs(offset int) []int {
	const maskSize = 16
	var ids []int
	count, masks := max(binary.LittleEndian.Uint16(r[offset:]), 1), r[offset+2:]
	for ; count > 0 && len(masks) >= maskSize; count, masks = count-1, masks[maskSize:] {
		ids = appendBits(ids, binary.LittleEndian.Uint64(masks), int(binary.LittleEndian.Uint16(masks[8:]))*groupSize)
	}
	return ids
}

// decodeCache leaves the type of a trace cache empty.
func (r relation) decodeCache() Cache {
	const fullyAssociative = 0xff
	cache := Cache{
		Level:     int(r[0]),
		LineBytes: int(binary.LittleEndian.Uint16(r[2:])),
		Bytes:     int64(binary.LittleEndian.Uint32(r[4:])),
		Type:      map[byte]CacheType{0: Unified, 1: Instruction, 2: Data}[r[8]],
	}
	if r[1] != fullyAssociative {
		cache.Ways = int(r[1])
	}
	return cache
}
