package units

import "strings"

// EscapeCell returns text as a CSV cell that a spreadsheet does not evaluate as a formula.
func EscapeCell(text string) string {
	// Where the separator is a semicolon, a formula could also begin after one.
	parts := strings.Split(SanitizeText(text), ";")
	for i, part := range parts {
		if strings.IndexAny(strings.TrimLeft(part, " \u00a0\""), "=+-@＝＋－＠") == 0 {
			parts[i] = "'" + part
		}
	}
	return strings.Join(parts, ";")
}
