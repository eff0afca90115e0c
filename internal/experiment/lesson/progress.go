package lesson

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tpviz/tpviz/internal/sys/outputfile"
)

const (
	progressVersion  = 1
	maxProgressBytes = 16 << 20
)

// Attempt is what a learner has done in one lesson.
type Attempt struct {
	// Prediction is the text of the choice, so that it survives a reordering of the choices. It
	// does not change once the lesson is completed.
	Prediction  string `json:"prediction,omitempty"`
	IsCompleted bool   `json:"completed"`
	Result      string `json:"result,omitempty"` // the primary metric of each variant
}

// CaseProgress is a learner's first resolution of a case of the challenge.
type CaseProgress struct {
	GuessCount int `json:"guesses"`
	Seconds    int `json:"seconds"`
}

// courseProgress is keyed by the lesson's name and by Case.GetID.
type courseProgress struct {
	Lessons map[string]Attempt      `json:"lessons"`
	Cases   map[string]CaseProgress `json:"cases"`
}

type progressFile struct {
	Version int                       `json:"version"`
	Courses map[string]courseProgress `json:"courses"`
}

// Progress is a learner's progress in one course. Every change is saved to a file that all courses
// share. A change that cannot be saved still holds for this Progress.
type Progress struct {
	path, courseID string
	course         courseProgress
}

// LoadProgress reads the progress in course from path, which need not exist.
func LoadProgress(path string, course *Course) (*Progress, error) {
	file, err := readProgressFile(path, course.ID)
	if err != nil {
		return nil, err
	}
	return &Progress{path: path, courseID: course.ID, course: file.Courses[course.ID]}, nil
}

// readProgressFile returns a file in which the maps of courseID are not nil.
func readProgressFile(path, courseID string) (*progressFile, error) {
	file := &progressFile{Version: progressVersion}
	reader, err := os.Open(path)
	if err == nil {
		defer reader.Close()
		file.Version = 0
		err = json.NewDecoder(io.LimitReader(reader, maxProgressBytes)).Decode(file)
	}
	if errors.Is(err, io.EOF) { // an empty file
		file.Version, err = progressVersion, nil
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read the progress in %s: %w", path, err)
	}
	if file.Version != progressVersion {
		return nil, fmt.Errorf("%s is not a progress file of version %d", path, progressVersion)
	}
	course := file.Courses[courseID]
	course.Lessons, course.Cases = allocateIfNil(course.Lessons), allocateIfNil(course.Cases)
	file.Courses = allocateIfNil(file.Courses)
	file.Courses[courseID] = course
	return file, nil
}

func allocateIfNil[Value Attempt | CaseProgress | courseProgress](entries map[string]Value) map[string]Value {
	if entries == nil {
		return map[string]Value{}
	}
	return entries
}

// GetLesson returns the zero value for a lesson that was never started.
func (p *Progress) GetLesson(l *Lesson) Attempt { return p.course.Lessons[l.File.Name] }

// GetCase reports whether c has been resolved, and how.
func (p *Progress) GetCase(c Case) (CaseProgress, bool) {
	resolved, isResolved := p.course.Cases[c.GetID()]
	return resolved, isResolved
}

// SavePrediction records the index of a choice, unless the learner has already seen the answer.
func (p *Progress) SavePrediction(l *Lesson, choiceIndex int) error {
	return p.applyChange(func(course courseProgress) {
		if !course.Lessons[l.File.Name].IsCompleted {
			course.Lessons[l.File.Name] = Attempt{Prediction: l.Choices[choiceIndex]}
		}
	})
}

// SaveResults marks l as completed.
func (p *Progress) SaveResults(l *Lesson, results Results) error {
	return p.applyChange(func(course courseProgress) {
		saved := course.Lessons[l.File.Name]
		saved.IsCompleted, saved.Result = true, l.summarizeResults(results)
		course.Lessons[l.File.Name] = saved
	})
}

// SaveCase records the first resolution of c.
func (p *Progress) SaveCase(c Case, resolved CaseProgress) error {
	return p.applyChange(func(course courseProgress) {
		if _, isResolved := course.Cases[c.GetID()]; !isResolved {
			course.Cases[c.GetID()] = resolved
		}
	})
}

// applyChange reads the file again under its lock, to keep what another process has saved since.
func (p *Progress) applyChange(change func(courseProgress)) error {
	change(p.course)
	if err := os.MkdirAll(filepath.Dir(p.path), 0o755); err != nil {
		return err
	}
	output, err := outputfile.Create(p.path, true)
	if err != nil {
		return err
	}
	defer output.Close()
	file, err := readProgressFile(p.path, p.courseID)
	if err != nil {
		return err
	}
	change(file.Courses[p.courseID])
	encoder := json.NewEncoder(output)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(file); err != nil {
		return err
	}
	return output.Commit()
}
