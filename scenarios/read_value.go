package scenarios

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/tpviz/tpviz/internal/units"
)

// Each read function parses one type of value, and returns its fallback if the key is absent.

func (f *validator) readScalar(n *node, description string) string {
	if n.kind == unstable.Table || n.kind == unstable.Array {
		f.failExpected(n, description)
	}
	return strings.TrimSpace(n.text)
}

// readParagraphs returns printable text with one line per paragraph.
func (f *validator) readParagraphs(n *node) string {
	if n == nil {
		return ""
	}
	var paragraphs []string
	for _, paragraph := range blankLinePattern.Split(f.readScalar(n, "text"), -1) {
		paragraphs = append(paragraphs, units.SanitizeText(strings.Join(strings.Fields(paragraph), " ")))
	}
	return strings.Join(paragraphs, "\n")
}

var blankLinePattern = regexp.MustCompile(`\n\s*\n`)

func (f *validator) readLine(n *node) string {
	return strings.ReplaceAll(f.readParagraphs(n), "\n", " ")
}

func (f *validator) readName(n *node, fallback string) string {
	if n == nil {
		return fallback
	}
	name := f.readLine(n)
	if length := len([]rune(name)); length == 0 || length > MaxNameLength {
		f.failExpected(n, fmt.Sprintf("a name of 1 to %d characters", MaxNameLength))
	}
	return name
}

func findNameIndex(names []string, name string) int {
	return slices.IndexFunc(names, func(other string) bool { return units.NormalizeKey(other) == units.NormalizeKey(name) })
}

// readUniqueName reads the table's name and appends it to usedNames. It fails on a duplicate.
func (f *validator) readUniqueName(table *node, fallback string, usedNames *[]string) string {
	name := f.readName(table.get("name"), fallback)
	if findNameIndex(*usedNames, name) >= 0 {
		f.fail(table, "duplicate name %q; names must be unique", name)
	}
	*usedNames = append(*usedNames, name)
	return name
}

// readChoice returns the index of n's value in words, or 0 if n is nil.
func (f *validator) readChoice(n *node, words ...string) int {
	if n == nil {
		return 0
	}
	word := f.readScalar(n, joinAlternatives(words))
	i := findNameIndex(words, word)
	if i < 0 {
		f.fail(n, "%s is not known; %s", n, SuggestName(word, words))
	}
	return max(i, 0)
}

func (f *validator) readBool(n *node) bool { return f.readChoice(n, "false", "true") == 1 }

func parseNumber(text string) float64 {
	x, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil {
		return math.NaN()
	}
	return x
}

func formatNumber(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }

func (f *validator) readNumber(n *node, minimum, maximum float64) float64 {
	if n == nil {
		return 0
	}
	if x := parseNumber(n.text); x >= minimum && x <= maximum {
		return x
	}
	f.failExpected(n, fmt.Sprintf("a number from %s to %s", formatNumber(minimum), formatNumber(maximum)))
	return minimum
}

func (f *validator) readInteger(n *node, fallback, minimum, maximum int) int {
	if n == nil {
		return fallback
	}
	if x := parseNumber(n.text); x >= float64(minimum) && x <= float64(maximum) && x == math.Trunc(x) {
		return int(x)
	}
	f.failExpected(n, fmt.Sprintf("a whole number from %d to %d", minimum, maximum))
	return minimum
}

// readFraction reads 0.7 or "70%".
func (f *validator) readFraction(n *node, fallback, maximum float64) float64 {
	if n == nil {
		return fallback
	}
	text, percent := strings.CutSuffix(strings.TrimSpace(n.text), "%")
	x := parseNumber(text)
	if percent {
		x /= 100
	}
	if x >= 0 && x <= maximum {
		return x
	}
	f.failExpected(n, fmt.Sprintf(`a share from 0 to %s, such as 0.7 or "70%%"`, formatNumber(maximum)))
	return maximum
}

func (f *validator) readDuration(n *node, fallback, minimum, maximum time.Duration) time.Duration {
	if n == nil {
		return fallback
	}
	return f.parseDuration(n, f.readScalar(n, `a duration such as "20ms"`), minimum, maximum)
}

func (f *validator) parseDuration(n *node, text string, minimum, maximum time.Duration) time.Duration {
	d, err := units.ParseDuration(text)
	switch {
	case err != nil:
		f.fail(n, "%.200v", err)
	case d < minimum || d > maximum:
		f.fail(n, "expected a duration from %v to %v, not %v", minimum, maximum, d)
	default:
		return d
	}
	return max(minimum, 1)
}

var sizePattern = regexp.MustCompile(`^([0-9.]+)\s*(b|kb|kib|mb|mib|gb|gib)$`)

var sizeUnits = map[string]float64{"b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30}

func (f *validator) readSize(n *node, maximum int64) int64 {
	if n == nil {
		return 0
	}
	if parts := sizePattern.FindStringSubmatch(units.NormalizeKey(n.text)); parts != nil {
		if size := parseNumber(parts[1]) * sizeUnits[parts[2]]; size <= float64(maximum) {
			return int64(size)
		}
	}
	f.failExpected(n, fmt.Sprintf(`a size with its unit, such as "64KiB", of at most %s`, units.FormatBytes(maximum)))
	return 0
}

var callPattern = regexp.MustCompile(`^([a-z-]+)\s*\((.*)\)$`)

// The names and signatures of the distributions, indexed by distributionKind.
var (
	distributionNames      = []string{"fixed", "exp", "uniform", "normal", "lognormal", "pareto"}
	distributionSignatures = []string{
		"fixed(TIME)", "exp(MEAN)", "uniform(MIN, MAX)", "normal(MEAN, DEVIATION)",
		"lognormal(MEDIAN, P99)", "pareto(MIN, INDEX) with an index above 1",
	}
)

func (f *validator) readDistribution(n *node) Distribution {
	const p99Deviations = 2.3263478740408408 // of a normal distribution
	if n == nil {
		return Distribution{}
	}
	call := callPattern.FindStringSubmatch(units.NormalizeKey(n.text))
	if call == nil {
		return newFixedDistribution(f.readDuration(n, 0, 0, MaxStepTime))
	}
	i := slices.Index(distributionNames, call[1])
	if i < 0 {
		f.fail(n, "%.40q is not a distribution; %s", call[1], SuggestName(call[1], distributionNames))
		return Distribution{}
	}
	d, args := Distribution{kind: distributionKind(i)}, strings.Split(call[2], ",")
	argument := func(i int) float64 { return float64(f.parseDuration(n, strings.TrimSpace(args[i]), 0, MaxStepTime)) }
	valid := len(args) == 1+strings.Count(distributionSignatures[i], ",")
	if valid {
		d.a = argument(0)
		switch d.kind {
		case fixed, exponential:
		case uniform:
			d.b = argument(1)
			valid = d.a <= d.b
		case normal:
			d.b = argument(1)
			valid = d.b > 0
		case lognormal:
			d.b = math.Log(argument(1)/d.a) / p99Deviations
			valid = d.a > 0 && d.b >= 0
		case pareto:
			d.b = parseNumber(args[1])
			valid = d.a > 0 && d.b > 1 && d.b <= 100
		}
	}
	if !valid {
		f.failExpected(n, distributionSignatures[i])
		return Distribution{}
	}
	return d
}
