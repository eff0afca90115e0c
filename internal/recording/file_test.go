package recording

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestRunWithoutSamplesKeepsThePreviousFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run.tpviz")
	if err := os.WriteFile(path, []byte("previous"), 0o600); err != nil {
		t.Fatal(err)
	}
	w, err := Create(path, testInfo, true)
	if err != nil {
		t.Fatal(err)
	}
	if err := w.Close(errors.New("the source failed to start")); err != nil {
		t.Fatal(err)
	}
	entries, _ := os.ReadDir(filepath.Dir(path))
	if content, _ := os.ReadFile(path); string(content) != "previous" || len(entries) != 1 {
		t.Errorf("the file holds %.20q, and its directory %v", content, entries)
	}
}
