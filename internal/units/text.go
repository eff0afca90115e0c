package units

import (
	"strings"
	"unicode"
)

// NormalizeKey returns the canonical spelling of a key, a flag or a keyword: trimmed, in lower case,
// and with "-" for "_".
func NormalizeKey(key string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(key)), "_", "-")
}

// SanitizeText makes text from outside safe for one line of a terminal: control characters,
// direction overrides and invalid bytes each become U+FFFD.
func SanitizeText(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text)
}
