package hotspot

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func appendUnsigned5(data []byte, values ...uint32) []byte {
	for _, value := range values {
		for index := 0; index < 4 && value >= 191; index++ {
			value -= 191
			data = append(data, byte(192+value%64))
			value /= 64
		}
		data = append(data, byte(value+1))
	}
	return data
}

func TestFieldStreamRoundTrips(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		drawValue := func() uint32 { return rapid.Uint32().Draw(t, "value") }
		count := rapid.Uint32Range(0, 5).Draw(t, "count")
		data := appendUnsigned5(nil, count, 0)
		var expected []fieldInfo
		for range count {
			info, flags := fieldInfo{drawValue(), drawValue(), drawValue(), drawValue()}, rapid.Uint32Range(0, 31).Draw(t, "flags")
			expected = append(expected, info)
			data = appendUnsigned5(data, info.nameIndex, info.signatureIndex, info.offset, info.accessFlags, flags)
			for _, bit := range []uint32{1, 4, 16} {
				if flags&bit != 0 {
					data = appendUnsigned5(data, drawValue())
				}
			}
		}
		actual, err := parseFieldStream(data)
		if err != nil || !slices.Equal(actual, expected) {
			t.Fatalf("parsed %v, %v; expected %v", actual, err, expected)
		}
		if _, err := parseFieldStream(data[:len(data)-1]); err == nil {
			t.Fatal("a truncated stream was accepted")
		}
	})
}

func FuzzParseFieldStream(f *testing.F) {
	f.Add(appendUnsigned5(nil, 1, 0, 300, 301, 12, 2, 1, 7))
	f.Fuzz(func(t *testing.T, data []byte) {
		const minFieldBytes = 5
		infos, _ := parseFieldStream(data)
		if len(infos)*minFieldBytes > len(data) {
			t.Errorf("%d fields from %d bytes", len(infos), len(data))
		}
	})
}
