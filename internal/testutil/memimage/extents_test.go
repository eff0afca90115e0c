package memimage

import (
	"bytes"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestImageReturnsTheLatestWriteOfEachByte(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var image Image
		model := make([]byte, 80) // 0 where nothing was written
		addresses := rapid.Uint64Range(0, 64)
		for range rapid.IntRange(0, 12).Draw(t, "writeCount") {
			address, data := addresses.Draw(t, "address"), rapid.SliceOfN(rapid.ByteRange(1, 255), 1, 16).Draw(t, "data")
			image.WriteMemory(address, data)
			copy(model[address:], data)
		}
		image.Corrupt(rapid.SliceOfN(rapid.Byte(), 0, 32).Draw(t, "mutations")) // must leave image as it is
		address, buffer := addresses.Draw(t, "address"), make([]byte, rapid.IntRange(1, 16).Draw(t, "length"))
		err := image.ReadMemory(address, buffer)
		expected := model[address:][:len(buffer)]
		if (err != nil) != slices.Contains(expected, 0) || err == nil && !bytes.Equal(buffer, expected) {
			t.Fatalf("read %v (%v), expected %v", buffer, err, expected)
		}
	})
}
