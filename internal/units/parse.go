// Package units parses and formats durations, counts, sizes and keys.
package units

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// ParseDuration reads a duration in any letter case and spacing, such as "1.5 s" or "10MS".
// It refuses a negative one, and a bare number other than 0.
func ParseDuration(text string) (time.Duration, error) {
	compact := strings.ToLower(strings.TrimSpace(text))
	if n, err := strconv.ParseFloat(compact, 64); err == nil && n > 0 {
		return 0, fmt.Errorf("%q has no unit: write %sms or %ss", text, compact, compact)
	}
	d, err := time.ParseDuration(removeSpacesBeforeUnits(compact))
	if err != nil {
		return 0, fmt.Errorf("%q is not a duration such as 300us, 20ms or 1.5s", text)
	}
	if d < 0 {
		return 0, fmt.Errorf("%q is negative", text)
	}
	return d, nil
}

// removeSpacesBeforeUnits drops spaces, except between digits: "1 5s" must not be read as 15s.
func removeSpacesBeforeUnits(text string) string {
	const number = "0123456789."
	var out []byte
	for word := range strings.FieldsSeq(text) {
		if len(out) > 0 && strings.IndexByte(number, out[len(out)-1]) >= 0 && strings.IndexByte(number, word[0]) >= 0 {
			out = append(out, ' ')
		}
		out = append(out, word...)
	}
	return string(out)
}
