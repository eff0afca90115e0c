package lesson

import (
	_ "embed"
	"html/template"
	"io"
	"strings"
)

//go:embed handout.html
var handoutText string

// WriteHandout writes course as a printable HTML page: a worksheet for each lesson, and then the
// answers from a new page on.
func WriteHandout(output io.Writer, course *Course) error {
	functions := template.FuncMap{"splitParagraphs": func(text string) []string { return strings.Split(text, "\n") }}
	handout, err := template.New("handout").Funcs(functions).Parse(handoutText)
	if err != nil {
		return err
	}
	return handout.Execute(output, course)
}
