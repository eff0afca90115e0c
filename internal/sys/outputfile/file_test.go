package outputfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func createWithContent(t *testing.T, path, content string) *File {
	t.Helper()
	file, err := Create(path, true)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := file.Write([]byte(content)); err != nil {
		t.Fatal(err)
	}
	return file
}

func checkOnlyFile(t *testing.T, path, expected string) {
	t.Helper()
	entries, _ := os.ReadDir(filepath.Dir(path))
	if content, _ := os.ReadFile(path); string(content) != expected || len(entries) != 1 {
		t.Errorf("the file holds %q, expected %q; its directory holds %v", content, expected, entries)
	}
}

func TestFirstCommitWinsANewPath(t *testing.T) {
	path := filepath.Join(t.TempDir(), "output")
	first, second := createWithContent(t, path, "first"), createWithContent(t, path, "second")
	if err := first.Commit(); err != nil {
		t.Fatal(err)
	}
	if err := second.Commit(); !errors.Is(err, fs.ErrExist) {
		t.Errorf("the second commit returned %v", err)
	}
	if err := errors.Join(first.Close(), second.Close()); err != nil {
		t.Fatal(err)
	}
	checkOnlyFile(t, path, "first")
}

func TestPathIsLockedFromCreateToClose(t *testing.T) {
	path := filepath.Join(t.TempDir(), "output")
	if err := os.WriteFile(path, []byte("previous"), 0o600); err != nil {
		t.Fatal(err)
	}
	file := createWithContent(t, path, "next")
	for _, step := range []func() error{file.Commit, file.Close} {
		if _, err := Create(path, true); !errors.Is(err, ErrLocked) {
			t.Errorf("a second Create returned %v", err)
		}
		if err := step(); err != nil {
			t.Fatal(err)
		}
	}
	if err := createWithContent(t, path, "discarded").Close(); err != nil {
		t.Fatal(err)
	}
	checkOnlyFile(t, path, "next")
}
