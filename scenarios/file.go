package scenarios

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tpviz/tpviz/internal/units"
	"github.com/tpviz/tpviz/topology"
)

// File is a parsed and validated scenario file that is not yet resolved for a machine.
type File struct {
	Path     string
	Name     string
	Summary  string
	Duration time.Duration // of its longest variant
	Text     []byte        // exactly as it was read
	Machine  string        // the machine to simulate if the user names none; may be empty
	Variants []Variant
	Lesson   *Lesson // nil unless the file has a [lesson] table

	root *node
}

// Parse parses and validates a scenario and all its variants. path appears in error messages and
// provides the default name.
func Parse(path string, text []byte) (*File, error) {
	if len(text) > MaxFileBytes {
		return nil, fmt.Errorf("%s: a scenario file is limited to %s", path, units.FormatBytes(MaxFileBytes))
	}
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	f := &validator{path: path}
	root := parseTree(f, decoded)
	f.checkTable(root, append([]string{"name", "summary", "variant", "lesson"}, workloadKeys...)...)
	file := &File{
		Path:     path,
		Name:     f.readName(root.get("name"), units.SanitizeText(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))),
		Summary:  f.readLine(root.get("summary")),
		Text:     text,
		Machine:  f.readLine(root.get("sim").get("machine")),
		Variants: f.readVariants(root.get("variant")),
		root:     root,
	}
	file.Lesson = f.readLesson(root.get("lesson"), file.VariantNames())
	if f.err != nil {
		return nil, f.err
	}
	smallest := Machine{Topology: &topology.Topology{CPUs: []topology.CPU{{Allowed: true}}}}
	base, err := file.resolve(smallest, Overrides{}, true)
	if err != nil {
		return nil, err
	}
	file.Duration = base.Duration
	for i := range file.Variants {
		variant := &file.Variants[i]
		s, err := file.resolve(smallest, Overrides{Variant: variant.Name}, true)
		if err != nil {
			return nil, err
		}
		file.Duration = max(file.Duration, s.Duration)
		for _, pool := range s.Pools {
			variant.Parts = append(variant.Parts, pool.Name)
		}
		for _, load := range s.Loads {
			variant.Parts = append(variant.Parts, load.Name)
		}
	}
	if len(root.get("load").items()) == 0 {
		f.fail(root, "there are no tasks; expected at least one [[load]]")
		return nil, f.err
	}
	return file, nil
}

func readFile(path string) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, MaxFileBytes+1))
	if err != nil {
		return nil, err
	}
	return Parse(path, text)
}
