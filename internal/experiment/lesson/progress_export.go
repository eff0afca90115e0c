package lesson

import (
	"encoding/csv"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/tpviz/tpviz/internal/units"
)

// IsCorrect reports whether the learner completed l after predicting its answer.
func (p Attempt) IsCorrect(l *Lesson) bool {
	return p.IsCompleted && p.Prediction == l.Choices[l.Answer]
}

// summarizeResults returns the primary metric of each variant, and whether they were simulated.
func (l *Lesson) summarizeResults(results Results) string {
	var values []string
	source := "live"
	for index, r := range results {
		values = append(values, l.File.Variants[index].Name+" "+l.FormatMetric(l.Watch[0], r))
		if r != nil && r.Source.Traits().Simulated {
			source = "simulated"
		}
	}
	return fmt.Sprintf("%s (%s): %s", l.LookupMetric(l.Watch[0]).Label, source, strings.Join(values, ", "))
}

// WriteCSV writes a row for each lesson and each resolved case of course. It leaves out the answers
// that the learner has not seen.
func (p *Progress) WriteCSV(output io.Writer, course *Course) error {
	rows := [][]string{{"kind", "number", "name", "completed", "prediction", "answer", "correct", "result"}}
	for _, l := range course.Lessons {
		saved, answer, isCorrect := p.GetLesson(l), "", ""
		if saved.IsCompleted {
			answer, isCorrect = l.Choices[l.Answer], strconv.FormatBool(saved.IsCorrect(l))
		}
		rows = append(rows, []string{"lesson", strconv.Itoa(l.Number), l.File.Name, strconv.FormatBool(saved.IsCompleted), saved.Prediction, answer, isCorrect, saved.Result})
	}
	for _, c := range course.Cases {
		if saved, isResolved := p.GetCase(c); isResolved {
			result := fmt.Sprintf("diagnosed on attempt %d, fixed after %d s", saved.GuessCount, saved.Seconds)
			rows = append(rows, []string{"challenge", "", c.GetID(), "true", "", c.Challenge.Cause, strconv.FormatBool(saved.GuessCount == 1), result})
		}
	}
	for _, row := range rows {
		for index, cell := range row {
			row[index] = units.EscapeCell(cell)
		}
	}
	return csv.NewWriter(output).WriteAll(rows)
}
