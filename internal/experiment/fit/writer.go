package fit

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tpviz/tpviz/internal/units"
	"github.com/tpviz/tpviz/scenarios"
)

// commentColumn aligns the comments of short lines.
const commentColumn = 34

// writer builds a commented TOML file. Text from the recording never ends a string or a comment.
type writer struct{ strings.Builder }

func (w *writer) writeComment(format string, arguments ...any) {
	fmt.Fprintln(w, strings.TrimSpace("# "+units.SanitizeText(fmt.Sprintf(format, arguments...))))
}

// writeLine writes code, then the comment unless its format is empty.
func (w *writer) writeLine(code, commentFormat string, arguments ...any) {
	if commentFormat == "" {
		fmt.Fprintln(w, code)
		return
	}
	fmt.Fprintf(w, "%-*s ", commentColumn, code)
	w.writeComment(commentFormat, arguments...)
}

var stringEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// nameTable gives the things of one kind names that are valid and distinct in a scenario.
type nameTable map[string]bool

// quoteUniqueName returns a TOML string for name, or for fallback if name is blank.
func (t nameTable) quoteUniqueName(name, fallback string) string {
	runes := []rune(strings.Join(strings.Fields(units.SanitizeText(name)), " "))
	if len(runes) == 0 {
		runes = []rune(fallback)
	}
	for number, suffix := 2, ""; ; number++ {
		candidate := strings.TrimSpace(string(runes[:min(len(runes), scenarios.MaxNameLength-len(suffix))])) + suffix
		if !t[units.NormalizeKey(candidate)] {
			t[units.NormalizeKey(candidate)] = true
			return `"` + stringEscaper.Replace(candidate) + `"`
		}
		suffix = fmt.Sprint("#", number)
	}
}

// formatNumber keeps three significant digits, without an exponent.
func formatNumber(value float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 3, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

func quoteSeconds(seconds float64) string {
	return `"` + formatNumber(min(seconds, scenarios.MaxStepTime.Seconds())*float64(time.Second/time.Millisecond)) + `ms"`
}
