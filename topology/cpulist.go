package topology

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// MaxID is the highest CPU number accepted, eight times what Linux can be built for.
const MaxID = 1<<16 - 1

// FormatList writes ascending CPU IDs as Linux does: "0-3,8".
func FormatList(ids []int) string {
	var text []byte
	for i := 0; i < len(ids); i++ {
		if i > 0 {
			text = append(text, ',')
		}
		text = strconv.AppendInt(text, int64(ids[i]), 10)
		first := i
		for i+1 < len(ids) && ids[i+1] == ids[i]+1 {
			i++
		}
		if i > first {
			text = strconv.AppendInt(append(text, '-'), int64(ids[i]), 10)
		}
	}
	return string(text)
}

// ParseList reads a list such as "0-3,8". Its ranges must ascend, as the kernel's do.
func ParseList(text string) ([]int, error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	var ids []int
	for part := range strings.SplitSeq(text, ",") {
		low, high, isRange := strings.Cut(part, "-")
		if !isRange {
			high = low
		}
		first, firstErr := strconv.Atoi(strings.TrimSpace(low))
		last, lastErr := strconv.Atoi(strings.TrimSpace(high))
		ascends := first <= last && (len(ids) == 0 || first > ids[len(ids)-1])
		if firstErr != nil || lastErr != nil || !ascends || last > MaxID {
			return nil, fmt.Errorf("%.40q is not an ascending list of CPUs up to %d, such as 0-3,8", text, MaxID)
		}
		for id := first; id <= last; id++ {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

// parseMask reads a mask such as "00000001,000000ff": words of 32 bits, the highest first.
func parseMask(text string) ([]int, error) {
	words := strings.Split(text, ",")
	slices.Reverse(words)
	var ids []int
	for i, word := range words {
		mask, err := strconv.ParseUint(word, 16, 32)
		if err != nil || i*32 > MaxID {
			return nil, fmt.Errorf("%.40q is not a mask of CPUs up to %d", text, MaxID)
		}
		ids = appendBits(ids, mask, i*32)
	}
	return ids, nil
}

// appendBits appends the position of each bit in mask, counted from first.
func appendBits(ids []int, mask uint64, first int) []int {
	for id := first; mask != 0; id, mask = id+1, mask>>1 {
		if mask&1 != 0 {
			ids = append(ids, id)
		}
	}
	return ids
}
