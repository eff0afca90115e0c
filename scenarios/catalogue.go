package scenarios

import (
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
)

// builtInFiles holds the scenarios as NN-NAME.toml, where the number gives their order.
//
//go:embed builtin/*.toml
var builtInFiles embed.FS

var builtInPaths, _ = fs.Glob(builtInFiles, "builtin/*.toml")

// ListNames lists the built-in scenarios in order. The first is the default.
func ListNames() []string {
	var names []string
	for _, file := range builtInPaths {
		_, name, _ := strings.Cut(strings.TrimSuffix(path.Base(file), ".toml"), "-")
		names = append(names, name)
	}
	return names
}

// LoadCatalogue returns the built-in scenarios, in the order of ListNames.
func LoadCatalogue() []*File { return loadCatalogue() }

var loadCatalogue = sync.OnceValue(func() (files []*File) {
	for i := range builtInPaths {
		files = append(files, parseBuiltIn(i))
	}
	return files
})

func parseBuiltIn(i int) *File {
	text, _ := builtInFiles.ReadFile(builtInPaths[i])
	file, err := Parse(ListNames()[i]+".toml", text)
	if err != nil {
		panic(err) // a test parses every one
	}
	return file
}

// Open returns the built-in scenario of that name, or else reads the file at that path. An empty
// name gives the default.
func Open(name string) (*File, error) {
	if name == "" {
		return parseBuiltIn(0), nil
	}
	if i := findNameIndex(ListNames(), name); i >= 0 {
		return parseBuiltIn(i), nil
	}
	file, err := readFile(name)
	if !os.IsNotExist(err) || filepath.Ext(name) != "" || filepath.Base(name) != name {
		return file, err
	}
	localFiles, _ := filepath.Glob("*.toml")
	return nil, fmt.Errorf("there is no scenario %q; %s", name, SuggestName(name, append(ListNames(), localFiles...)))
}
