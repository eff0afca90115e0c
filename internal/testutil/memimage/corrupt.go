package memimage

import (
	"encoding/binary"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

// mutationBytes is the size of one mutation: an extent, an offset, an operation and an operand.
const mutationBytes = 2 + 2 + 1 + 3

// Corrupt returns a copy of the image with one word changed for every 8 bytes of mutations, which
// a fuzzer supplies.
func (i *Image) Corrupt(mutations []byte) *Image {
	corrupted := *i
	corrupted.Memory, corrupted.Files = i.Memory.clone(), map[uint64]extents{}
	all := slices.Clone(corrupted.Memory)
	for _, start := range slices.Sorted(maps.Keys(i.Files)) {
		corrupted.Files[start] = i.Files[start].clone()
		all = append(all, corrupted.Files[start]...)
	}
	for mutation := range slices.Chunk(mutations, mutationBytes) {
		if len(mutation) == mutationBytes && len(all) > 0 {
			applyMutation(all, binary.LittleEndian.Uint64(mutation))
		}
	}
	return &corrupted
}

func applyMutation(all []extent, mutation uint64) {
	target := all[int(uint16(mutation))%len(all)]
	offset := int(uint16(mutation>>16)) * 4 % max(len(target.Data), 1) &^ 3
	var word [8]byte
	copy(word[:], target.Data[offset:])
	value, operand := binary.LittleEndian.Uint64(word[:]), mutation>>40
	switch uint8(mutation>>32) % 6 {
	case 0:
		value = 0
	case 1:
		value = ^uint64(0)
	case 2:
		value = operand
	case 3:
		value ^= 1 << (operand % 64)
	case 4:
		value = all[int(operand)%len(all)].Start // a valid pointer to the wrong object
	case 5:
		value = target.Start // a cycle
	}
	binary.LittleEndian.PutUint64(word[:], value)
	copy(target.Data[offset:], word[:])
}

// Fuzz calls check with corrupted copies of images. Its fixed seeds also run under plain `go test`.
func Fuzz(f *testing.F, images []*Image, check func(t *testing.T, image *Image)) {
	const seedCount = 200
	random := rand.NewChaCha8([32]byte{})
	for seed := range seedCount {
		mutations := make([]byte, mutationBytes<<(seed%7))
		_, _ = random.Read(mutations)
		f.Add(uint8(seed), mutations)
	}
	f.Fuzz(func(t *testing.T, imageIndex uint8, mutations []byte) {
		check(t, images[int(imageIndex)%len(images)].Corrupt(mutations))
	})
}
