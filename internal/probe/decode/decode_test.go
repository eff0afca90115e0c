package decode

import (
	"debug/elf"
	"encoding/binary"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/tpviz/tpviz/internal/probe"
	"github.com/tpviz/tpviz/internal/testutil/memimage"
)

func TestScanRecordsEqualsSeparateReads(t *testing.T) {
	var image memimage.Image
	var content []byte
	for index := range uint32(2048) {
		content = binary.LittleEndian.AppendUint32(content, index)
	}
	image.WriteMemory(0, content)
	rapid.Check(t, func(t *rapid.T) {
		const unmapped = 1 << 20
		addresses := rapid.SliceOfN(rapid.OneOf(rapid.Uint64Range(0, 6000), rapid.Just[uint64](unmapped)), 0, 20).Draw(t, "addresses")
		addresses = slices.Repeat(addresses, rapid.SampledFrom([]int{1, 40}).Draw(t, "repeatCount"))
		size, reader := rapid.Uint64Range(1, 2000).Draw(t, "size"), &Reader{Memory: &image}
		var records []Record
		reader.ScanRecords(addresses, 8, size, func(record Record) { records = append(records, slices.Clone(record)) })
		if !slices.EqualFunc(records, reader.ReadRecords(addresses, 8, size), slices.Equal) {
			t.Fatal("ScanRecords and ReadRecords returned different records")
		}
	})
}

func TestFindPthreadRefusesAmbiguousMatch(t *testing.T) {
	const handle = 0x1000
	threads := IndexThreads([]probe.KernelThread{{TID: 5007, NamespaceTID: 7}, {TID: 5008, NamespaceTID: 8}})
	var image memimage.Image
	image.WriteMemory(handle+0x30, []byte{7, 0, 0, 0})
	if thread, _ := threads.FindPthread(&Reader{Memory: &image}, handle); thread.TID != 5007 {
		t.Errorf("found %+v, expected TID 5007", thread)
	}
	image.WriteMemory(handle+0x2d0, []byte{8, 0, 0, 0})
	if thread, found := threads.FindPthread(&Reader{Memory: &image}, handle); found {
		t.Errorf("found %+v, expected no thread", thread)
	}
}

func FuzzFindReferences(f *testing.F) {
	f.Add([]byte{0x48, 0x8d, 0x05, 0x10, 0, 0, 0, 0xc4})
	f.Fuzz(func(t *testing.T, code []byte) {
		for _, machine := range []elf.Machine{elf.EM_X86_64, elf.EM_AARCH64} {
			if references := FindReferences(machine, code, 0x400000, RelativeAndAbsolute); len(references) > len(code) {
				t.Errorf("found %d references in %d bytes", len(references), len(code))
			}
		}
	})
}
