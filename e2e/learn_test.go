package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// writeDocumentedCourse returns a directory with the lesson and the challenge of docs/workshop.md.
func writeDocumentedCourse(t *testing.T) string {
	guide, err := os.ReadFile("../docs/workshop.md")
	if err != nil {
		t.Fatal(err)
	}
	directory := t.TempDir()
	for index, example := range regexp.MustCompile("(?s)```toml\r?\n(.*?)```").FindAllSubmatch(guide, 2) {
		if err := os.WriteFile(filepath.Join(directory, []string{"calls.toml", "cases.toml"}[index]), example[1], 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return directory
}

func TestLearnChecksPrintsAndExportsACourseDirectory(t *testing.T) {
	course, progress := writeDocumentedCourse(t), filepath.Join(t.TempDir(), "progress.json")
	for _, test := range []struct {
		args     []string
		exitCode int
		expected string
	}{
		{[]string{course, "--check", "--sim", "laptop"}, 0, "1 of 1 lessons hold"},
		{[]string{course, "challenge", "--check", "--sim", "laptop"}, 0, "1 of 1 cases hold"},
		{[]string{course, "--handout"}, 0, "1. Calls that wait"},
		{[]string{course, "--export-progress", "--progress", progress}, 0, "lesson,1,calls,false"},
		{[]string{"0", "--check"}, 0, "basics, SIMULATED"},
		{[]string{course, "0"}, 2, "numbered from 1 to 1"},
		{[]string{course, "cals"}, 2, `"calls"`},
		{[]string{t.TempDir()}, 2, "has no .toml file"},
		{[]string{"mixed"}, 2, "has no [lesson]"},
		{[]string{"--handout", "--check"}, 2, "choose one of"},
		{[]string{"--export-progress", "--progress", filepath.Join(course, "calls.toml")}, 2, "read the progress in"},
	} {
		tpviz := startTpviz(t, append([]string{"learn"}, test.args...)...)
		if output := tpviz.waitForExitCode(test.exitCode) + tpviz.stderr.String(); !strings.Contains(output, test.expected) {
			t.Errorf("learn %q printed %q, expected %q", test.args, output, test.expected)
		}
	}
}
