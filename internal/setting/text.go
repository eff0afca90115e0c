package setting

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tpviz/tpviz/internal/units"
)

// Lookup finds a setting by name, in any letter case and with "_" for "-".
func Lookup(name string) (ID, bool) {
	name = units.NormalizeKey(name)
	i := slices.IndexFunc(Table[:], func(s Spec) bool { return s.Name == name })
	return ID(max(i, 0)), i >= 0
}

var booleanSynonyms = map[string]string{"on": "true", "yes": "true", "off": "false", "no": "false"}

// Parse reads and checks a value. Its error names the setting.
func (id ID) Parse(text string) (Value, error) {
	spec := &Table[id]
	switch spec.Unit {
	case Choice:
		word := units.NormalizeKey(text)
		if canonical, ok := booleanSynonyms[word]; ok && id == Steal {
			word = canonical
		}
		if i := slices.Index(spec.Choices, word); i >= 0 {
			return Value(i), nil
		}
	case Duration:
		d, err := units.ParseDuration(text)
		if err != nil {
			return 0, fmt.Errorf("%s: %w", id, err)
		}
		return Value(d), id.Check(Value(d))
	case Threads, Tasks:
		n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err == nil && n == math.Trunc(n) && math.Abs(n) < 1e15 {
			return Value(n), id.Check(Value(n))
		}
	}
	return 0, fmt.Errorf("%s must be %s, not %q", id, id.DescribeRange(), text)
}

// Format writes a value so that Parse reads it back.
func (id ID) Format(v Value) string {
	switch spec := &Table[id]; {
	case spec.Unit == Duration:
		return time.Duration(v).String()
	case v >= 0 && v < Value(len(spec.Choices)):
		return spec.Choices[v]
	}
	return strconv.FormatInt(int64(v), 10)
}

// FormatForDisplay is Format for the screen, where a boolean is "on" or "off". Parse reads that too.
func (id ID) FormatForDisplay(v Value) string {
	switch {
	case id == Steal && v == StealOn:
		return "on"
	case id == Steal && v == StealOff:
		return "off"
	}
	return id.Format(v)
}

// DescribeRange returns the valid values as text.
func (id ID) DescribeRange() string {
	spec := &Table[id]
	if spec.Unit == Choice {
		last := len(spec.Choices) - 1
		return strings.Join(spec.Choices[:last], ", ") + " or " + spec.Choices[last]
	}
	kind := "a whole number"
	if spec.Unit == Duration {
		kind = "a duration"
	}
	return fmt.Sprintf("%s from %s to %s", kind, id.Format(spec.Min), id.Format(spec.Max))
}

// Check returns an error if v is outside the setting's range.
func (id ID) Check(v Value) error {
	low, high := Table[id].Min, Table[id].Max
	if Table[id].Unit == Choice {
		high = Value(len(Table[id].Choices) - 1)
	}
	if v < low || v > high {
		return fmt.Errorf("%s must be %s, not %s", id, id.DescribeRange(), id.Format(v))
	}
	return nil
}
