package lesson

import (
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tpviz/tpviz/internal/units"
	"github.com/tpviz/tpviz/scenarios"
	"github.com/tpviz/tpviz/topology"
)

// BuiltInID is the ID of the built-in course.
const BuiltInID = "built-in"

const maxCourseFileCount = 256

//go:embed challenge.toml
var challengeText []byte

// Course is a sequence of lessons and the cases of a challenge. Either can be empty.
type Course struct {
	ID      string // the key of its progress: BuiltInID or an absolute path
	Title   string
	Lessons []*Lesson
	Cases   []Case
}

// LoadBuiltIn returns the built-in course, whose lessons are numbered from 0.
func LoadBuiltIn() (*Course, error) {
	challenge, err := scenarios.Parse("challenge.toml", challengeText)
	if err != nil {
		return nil, err
	}
	course := &Course{ID: BuiltInID, Title: "Thread pools, by experiment"}
	return course, course.addFiles(append(slices.Clone(scenarios.LoadCatalogue()), challenge), 0)
}

// LoadCourse reads one scenario file, or those of a directory in the order of their names. Their
// lessons are numbered from 1.
func LoadCourse(path string) (*Course, error) {
	paths, err := listCourseFiles(path)
	if err != nil {
		return nil, err
	}
	var files []*scenarios.File
	for _, filePath := range paths {
		file, err := scenarios.Open(filePath)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	absolutePath, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	course := &Course{ID: absolutePath, Title: units.SanitizeText(filepath.Base(absolutePath))}
	if err := course.addFiles(files, 1); err != nil {
		return nil, err
	}
	if len(course.Lessons)+len(course.Cases) > 0 {
		return course, nil
	}
	if slices.Equal(paths, []string{path}) {
		return nil, fmt.Errorf("%s has no [lesson]; watch it with: tpviz %s", files[0].Name, path)
	}
	return nil, fmt.Errorf("%s has no .toml file with a [lesson] or a [variant.challenge]", path)
}

// listCourseFiles returns path itself unless it is a directory.
func listCourseFiles(path string) ([]string, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, entry := range entries {
		// Hidden files include editors' locks and macOS's "._" metadata.
		if !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") && strings.EqualFold(filepath.Ext(entry.Name()), ".toml") {
			paths = append(paths, filepath.Join(path, entry.Name()))
		}
	}
	if len(paths) > maxCourseFileCount {
		return nil, fmt.Errorf("%s has %d scenario files, and the limit is %d", path, len(paths), maxCourseFileCount)
	}
	// A shorter number sorts first, so "2-sizing" precedes "10-retries".
	countDigits := func(path string) int {
		name := filepath.Base(path)
		return len(name) - len(strings.TrimLeft(name, "0123456789"))
	}
	slices.SortStableFunc(paths, func(a, b string) int { return countDigits(a) - countDigits(b) })
	return paths, nil
}

func (c *Course) addFiles(files []*scenarios.File, firstNumber int) error {
	pathByName := map[string]string{}
	for _, file := range files {
		itemCount := len(c.Lessons) + len(c.Cases)
		if file.Lesson != nil {
			l, err := New(file)
			if err != nil {
				return err
			}
			l.Number = firstNumber + len(c.Lessons)
			c.Lessons = append(c.Lessons, l)
		}
		if err := c.addCases(file); err != nil {
			return err
		}
		if len(c.Lessons)+len(c.Cases) == itemCount {
			continue
		}
		name := units.NormalizeKey(file.Name)
		if otherPath, isDuplicate := pathByName[name]; isDuplicate {
			return fmt.Errorf("%s and %s have the same name, %q; progress is stored by name", otherPath, file.Path, file.Name)
		}
		pathByName[name] = file.Path
	}
	return nil
}

// addCases also resolves each fix, so that an invalid one is reported before anything runs.
func (c *Course) addCases(file *scenarios.File) error {
	machine := scenarios.Machine{Topology: topology.Uniform(1, 2, 1)}
	for _, variant := range file.Variants {
		if variant.Challenge == nil {
			continue
		}
		if _, err := file.ApplyFix(variant).Resolve(machine, scenarios.Overrides{Variant: variant.Name}); err != nil {
			return err
		}
		c.Cases = append(c.Cases, Case{File: file, Variant: variant})
	}
	return nil
}

// ListCauses returns the distinct causes of the challenge's cases, sorted.
func (c *Course) ListCauses() []string {
	var causes []string
	for _, challengeCase := range c.Cases {
		causes = append(causes, challengeCase.Challenge.Cause)
	}
	slices.Sort(causes)
	return slices.Compact(causes)
}
