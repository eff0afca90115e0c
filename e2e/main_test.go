package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

const (
	moduleRoot = ".."
	// waitTimeout bounds every wait. It is long so that tests pass on a loaded machine.
	waitTimeout = time.Minute
)

// subprocessMains maps an environment variable to the function that the test binary runs instead
// of the tests when that variable is set.
var subprocessMains = map[string]func(){}

var buildDirectory string

func TestMain(m *testing.M) {
	for variable, subprocessMain := range subprocessMains {
		if os.Getenv(variable) != "" {
			subprocessMain()
			return
		}
	}
	var err error
	buildDirectory, err = os.MkdirTemp("", "tpviz-e2e")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(buildDirectory)
	m.Run()
}

// buildBinary builds tpviz once and returns its path. Tests call it, rather than TestMain, because
// the test cache records only the files that are accessed during m.Run.
var buildBinary = sync.OnceValue(func() string {
	if err := filepath.WalkDir(moduleRoot, addToTestCacheKey); err != nil {
		panic(err)
	}
	path := filepath.Join(buildDirectory, "tpviz.exe")
	output, err := exec.Command("go", "build", "-o", path, moduleRoot).CombinedOutput()
	if err != nil {
		panic(fmt.Sprintf("go build: %v\n%s", err, output))
	}
	return path
})

// addToTestCacheKey makes a cached test result depend on the file at path. The go command cannot
// see the files that a subprocess reads, but records those that the test itself opens or stats.
func addToTestCacheKey(path string, entry fs.DirEntry, err error) error {
	if err != nil {
		return err
	}
	if entry.IsDir() && path != moduleRoot && strings.HasPrefix(entry.Name(), ".") {
		return fs.SkipDir
	}
	_, err = os.Lstat(path)
	return err
}

// pollUntil reports whether condition became true within waitTimeout.
func pollUntil(condition func() bool) bool {
	for deadline := time.Now().Add(waitTimeout); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func waitUntil(tb testing.TB, description string, condition func() bool) {
	tb.Helper()
	if !pollUntil(condition) {
		tb.Fatalf("timed out after %v waiting for %s", waitTimeout, description)
	}
}
