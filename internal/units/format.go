package units

import (
	"math"
	"strconv"
	"time"
)

// Unknown is displayed for a value that was not measured.
const Unknown = "?"

// FormatDuration writes d to two or three digits: "310µs", "4.2ms", "12s".
func FormatDuration(d time.Duration) string {
	return formatScaled(float64(d), 1000, "ns", "µs", "ms", "s")
}

// FormatNumber writes n to two or three digits: "0.4", "310", "4.1k". NaN is Unknown.
func FormatNumber(n float64) string { return formatScaled(n, 1000, "", "k", "M", "G") }

// FormatBytes writes a size: "48 KiB", "1.2 MiB".
func FormatBytes(n int64) string { return formatScaled(float64(n), 1024, " B", " KiB", " MiB", " GiB") }

// FormatPercent writes a share of 1 as "98%". NaN is Unknown.
func FormatPercent(share float64) string {
	if math.IsNaN(share) {
		return Unknown
	}
	return strconv.FormatFloat(share*100, 'f', 0, 64) + "%"
}

func formatScaled(n, step float64, suffixes ...string) string {
	if math.IsNaN(n) {
		return Unknown
	}
	for len(suffixes) > 1 && math.Abs(n) >= step-0.5 {
		n, suffixes = n/step, suffixes[1:]
	}
	if math.Abs(n) < 9.95 {
		return strconv.FormatFloat(math.Round(n*10)/10, 'f', -1, 64) + suffixes[0]
	}
	return strconv.FormatFloat(n, 'f', 0, 64) + suffixes[0]
}
