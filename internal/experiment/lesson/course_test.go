package lesson

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const lessonFile = `load = { rate = 10, steps = [] }
variant = [{ name = "a" }, { name = "b" }]
[lesson]
title = "<script>"
claim = "The claim."
question = "q"
choices = ["=SUM(A1)", "y"]
answer = 2
knob = "k"
watch = "throughput"
explanation = "e"
expect = { metric = "throughput", at = "a", above = 1 }
runtimes = { node = "UV_THREADPOOL_SIZE" }
`

const challengeFile = `duration = "2s"
load = { rate = 200, steps = [{ wait = "20ms" }] }
[[variant]]
name = "small"
pool = { max-threads = 1 }
challenge = { cause = "Too few threads", fix = { pool = { max-threads = 64 } } }
`

// writeFiles returns a new directory with these files.
func writeFiles(t *testing.T, contents map[string]string) string {
	directory := t.TempDir()
	for name, content := range contents {
		if err := os.WriteFile(filepath.Join(directory, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return directory
}

func loadTestCourse(t *testing.T) *Course {
	course, err := LoadCourse(writeFiles(t, map[string]string{
		"10-last.toml": lessonFile, "2-first.TOML": lessonFile, "slow.toml": challengeFile,
		"plain.toml": "load = { rate = 1, steps = [] }", "._2-first.toml": "\x00", "notes.md": "# Notes",
	}))
	if err != nil {
		t.Fatal(err)
	}
	return course
}

func TestCourseHasLessonsInNumericOrderAndCases(t *testing.T) {
	course := loadTestCourse(t)
	if len(course.Lessons) != 2 || course.Lessons[0].File.Name != "2-first" || course.Lessons[1].Number != 2 {
		t.Errorf("lessons are %+v", course.Lessons)
	}
	if causes := course.ListCauses(); !slices.Equal(causes, []string{"Too few threads"}) {
		t.Errorf("causes are %q", causes)
	}
}

func TestInvalidCourseNamesTheCause(t *testing.T) {
	for expected, files := range map[string]map[string]string{
		"has no .toml file":              {"notes.md": ""},
		"have the same name":             {"a.toml": "name = 'x'\n" + lessonFile, "b.toml": "name = 'X'\n" + lessonFile},
		"a.toml:6: max-threads":          {"a.toml": strings.Replace(challengeFile, "64", "-1", 1)},
		"a.toml:6: load":                 {"a.toml": strings.Replace(challengeFile, "fix = { pool", "fix = { load", 1)},
		`a.toml:13: nodejs: unknown key`: {"a.toml": strings.Replace(lessonFile, "node", "nodejs", 1)},
		"a.toml:14: speed":               {"a.toml": lessonFile + "speed = 0.1"},
		`a.toml:14: "thruput"`:           {"a.toml": lessonFile + "charts = ['thruput']"},
	} {
		if _, err := LoadCourse(writeFiles(t, files)); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v, expected %q", err, expected)
		}
	}
}

func TestHandoutEscapesTextAndPutsAnswersLast(t *testing.T) {
	var handout strings.Builder
	if err := WriteHandout(&handout, loadTestCourse(t)); err != nil {
		t.Fatal(err)
	}
	worksheet, answers, _ := strings.Cut(handout.String(), ">Answers<")
	if strings.Contains(handout.String(), "<script>") || strings.Contains(worksheet, "The claim.") || !strings.Contains(worksheet, "Too few threads") ||
		!strings.Contains(answers, "The claim.") || !strings.Contains(answers, "UV_THREADPOOL_SIZE") {
		t.Errorf("handout:\n%s", handout.String())
	}
}

func mustLoadProgress(t *testing.T, path string, course *Course) *Progress {
	t.Helper()
	progress, err := LoadProgress(path, course)
	if err != nil {
		t.Fatal(err)
	}
	return progress
}

func TestProgressOfConcurrentSessionsIsMergedAndExported(t *testing.T) {
	course, path := loadTestCourse(t), filepath.Join(t.TempDir(), "new", "progress.json")
	first, second, other := mustLoadProgress(t, path, course), mustLoadProgress(t, path, course), mustLoadProgress(t, path, loadBuiltIn(t))
	results, err := newSimulatedHost("1x2x1").NewRunner(course.Lessons[0].File).MeasureVariants(t.Context(), ignoreProgress)
	for _, err := range []error{
		err,
		first.SavePrediction(course.Lessons[0], 0),
		second.SavePrediction(course.Lessons[1], 1),
		first.SaveResults(course.Lessons[0], results),
		second.SavePrediction(course.Lessons[0], 1), // after the answer was shown
		second.SaveCase(course.Cases[0], CaseProgress{GuessCount: 1, Seconds: 30}),
		other.SavePrediction(course.Lessons[1], 0),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	var output strings.Builder
	if err := mustLoadProgress(t, path, course).WriteCSV(&output, course); err != nil {
		t.Fatal(err)
	}
	rows, _ := csv.NewReader(strings.NewReader(output.String())).ReadAll()
	for index, expected := range []string{
		"kind|number|name|",
		"lesson|1|2-first|true|'=SUM(A1)|y|false|throughput (simulated): a ",
		"lesson|2|10-last|false|y|||",
		"challenge||slow/small|true||Too few threads|true|diagnosed on attempt 1, fixed after 30 s",
	} {
		if len(rows) != 4 || !strings.HasPrefix(strings.Join(rows[index], "|"), expected) {
			t.Errorf("row %d of %q does not start with %q", index, rows, expected)
		}
	}
}

func TestOtherFileIsNeverTakenForProgress(t *testing.T) {
	for _, content := range []string{`{"name": "package"}`, `{"version": 2}`, `{"version": 1, "cour`, "notes"} {
		path := filepath.Join(writeFiles(t, map[string]string{"file": content}), "file")
		if _, err := LoadProgress(path, loadBuiltIn(t)); err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: got %v, expected an error that names the file", content, err)
		}
	}
}
