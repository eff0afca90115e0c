package report

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/tpviz/tpviz/internal/units"
)

// Longer cells, which hold untrusted names, are truncated.
const maxCellWidth = 28

// FormatTable formats rows as indented columns. The first is left-aligned and the others are right-aligned.
func FormatTable(rows [][]string) string {
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			row[i] = truncateMiddle(units.SanitizeText(cell))
			widths[i] = max(widths[i], ansi.StringWidth(row[i]))
		}
	}
	var out strings.Builder
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			padding := strings.Repeat(" ", widths[i]-ansi.StringWidth(cell))
			if i == 0 {
				line.WriteString("  " + cell + padding)
			} else {
				line.WriteString("  " + padding + cell)
			}
		}
		out.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
	return out.String()
}

// truncateMiddle keeps both ends of text, because generated names often differ only in their suffix.
func truncateMiddle(text string) string {
	const suffixWidth = 9
	width := ansi.StringWidth(text)
	if width <= maxCellWidth {
		return text
	}
	return ansi.Truncate(text, maxCellWidth-suffixWidth, "...") + ansi.TruncateLeft(text, width-suffixWidth, "")
}

// FormatParagraph wraps text to pageWidth after prefix. It breaks only at spaces, so a setting's name is never
// split.
func FormatParagraph(prefix, text string) string {
	var out strings.Builder
	line, empty := prefix, true
	for word := range strings.FieldsSeq(units.SanitizeText(text)) {
		if !empty && ansi.StringWidth(line+" "+word) > pageWidth {
			out.WriteString(line + "\n")
			line, empty = strings.Repeat(" ", len(prefix)), true
		}
		if !empty {
			line += " "
		}
		line, empty = line+word, false
	}
	return out.String() + line + "\n"
}
