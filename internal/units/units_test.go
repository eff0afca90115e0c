package units

import (
	"math"
	"testing"
	"time"
)

func TestParseDuration(t *testing.T) {
	for text, expected := range map[string]time.Duration{
		"1.5 s": 1500 * time.Millisecond, "300µs": 300 * time.Microsecond, "300μs": 300 * time.Microsecond,
		" 10MS ": 10 * time.Millisecond, "1m 30s": 90 * time.Second, "0": 0,
	} {
		if actual, err := ParseDuration(text); actual != expected || err != nil {
			t.Errorf("%q: %v, %v", text, actual, err)
		}
	}
	for _, text := range []string{"", "10", "1 5s", "1,5s", "-1s", "soon"} {
		if actual, err := ParseDuration(text); err == nil {
			t.Errorf("%q was read as %v", text, actual)
		}
	}
}

func TestFormats(t *testing.T) {
	for _, c := range [][2]string{
		{FormatDuration(310 * time.Microsecond), "310µs"}, {FormatDuration(999_700), "1ms"}, {FormatDuration(4240 * time.Microsecond), "4.2ms"},
		{FormatNumber(4100), "4.1k"}, {FormatNumber(9.96), "10"}, {FormatNumber(math.NaN()), Unknown},
		{FormatBytes(48 << 10), "48 KiB"}, {FormatPercent(0.984), "98%"}, {FormatPercent(math.NaN()), Unknown},
		{SanitizeText("a\x1b[2J\u202eb\xff é"), "a�[2J�b� é"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, expected %q", c[0], c[1])
		}
	}
}
