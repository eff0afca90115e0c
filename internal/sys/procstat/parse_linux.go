package procstat

import (
	"bytes"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
)

// clockTick is the unit of the times in /proc, on every architecture that Go runs on.
const clockTick = sample.Nanos(10 * time.Millisecond)

// stat holds the fields of a stat file that are used.
type stat struct {
	name       []byte
	state      byte
	cpuTime    sample.Nanos
	startTicks int64 // distinguishes threads with a reused ID
	parentPID  int
	reapedCPU  sample.Nanos
	lastCPU    int
}

func parseStat(text []byte) (s stat, ok bool) {
	// The name may hold anything, parentheses included.
	opening, closing := bytes.IndexByte(text, '('), bytes.LastIndexByte(text, ')')
	if opening < 0 || closing < opening || closing+2 >= len(text) {
		return s, false
	}
	var fields [40]int64 // numbered as in proc(5)
	parseIntegers(text[closing+2:], fields[3:])
	s = stat{name: text[opening+1 : closing], state: text[closing+2], cpuTime: sample.Unknown, startTicks: fields[22], lastCPU: int(fields[39])}
	s.parentPID, s.reapedCPU = int(fields[4]), sample.Nanos(max(fields[16], 0)+max(fields[17], 0))*clockTick
	if user, system := fields[14], fields[15]; user >= 0 && system >= 0 {
		s.cpuTime = max(sample.Nanos(user+system)*clockTick, sample.Unknown)
	}
	return s, true
}

// parseIntegers parses the first fields of text into destination. A missing or invalid one is Unknown.
func parseIntegers(text []byte, destination []int64) {
	at := 0
	for i := range destination {
		for at < len(text) && text[at] <= ' ' {
			at++
		}
		start, n, digits := at, int64(0), true
		for ; at < len(text) && text[at] > ' '; at++ {
			digit := text[at] - '0'
			n, digits = n*10+int64(digit), digits && digit <= 9
		}
		destination[i] = n
		if !digits || at == start || at-start > 18 {
			destination[i] = sample.Unknown
		}
	}
}

// parseLabeledCount returns the count on the line "label : count". The label includes the newline before it.
func parseLabeledCount(text []byte, label string) sample.Count {
	_, rest, _ := bytes.Cut(text, []byte(label))
	_, rest, _ = bytes.Cut(rest, []byte(":"))
	var value [1]int64
	parseIntegers(rest, value[:])
	return sample.Count(value[0])
}
