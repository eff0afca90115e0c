// Package outputfile creates output files without damaging the files that they replace.
//
// Data is written to a temporary file in the destination's directory and renamed into place by
// Commit. The old and the new file are locked, so a path has one writer at a time.
package outputfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// ErrLocked means that another writer has the file open.
var ErrLocked = errors.New("another process is writing to it")

// File is an output file. Its errors name the path that was given to Create.
type File struct {
	path          string
	file          *os.File
	destination   string   // path with symlinks resolved; empty for a stream, and after Commit
	temporaryPath string   // empty while the file has no temporary name
	previous      *os.File // the locked file at destination, or nil
}

// Create starts an output for path. Unless overwrite is set, an existing path is an error that
// matches fs.ErrExist. Devices, FIFOs and inherited descriptors such as /dev/stdout cannot be
// replaced, so they are written directly.
func Create(path string, overwrite bool) (*File, error) {
	f := &File{path: path}
	if err := f.open(overwrite); err != nil {
		_ = f.Close()
		return nil, f.wrapError("create", err)
	}
	return f, nil
}

func (f *File) open(overwrite bool) (err error) {
	if _, err := os.Lstat(f.path); err == nil && !overwrite {
		return fs.ErrExist
	}
	destination, err := resolveSymlinks(f.path)
	if err != nil {
		return err
	}
	existing, err := os.Stat(f.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		f.destination = destination
		return f.createTemporary(0o666)
	case err != nil:
		return err
	case existing.Mode()&fs.ModeDevice != 0:
		f.file, err = os.OpenFile(f.path, os.O_WRONLY, 0)
		return err
	case !existing.Mode().IsRegular() || isDescriptorPath(destination):
		f.file, err = openLocked(f.path, os.O_APPEND, 0)
		return err
	}
	f.destination = destination
	f.previous, err = openLocked(destination, 0, 0)
	if err != nil {
		return err
	}
	if err := f.createTemporary(0o600); err != nil {
		return fmt.Errorf("cannot create its replacement in the same directory: %w", unwrapPath(err))
	}
	copyOwner(f.file, existing)
	_ = f.file.Chmod(existing.Mode().Perm()) // fails where the file system has no permissions
	return nil
}

// createTemporary prefers an anonymous file, which not even SIGKILL can leave behind.
func (f *File) createTemporary(mode fs.FileMode) (err error) {
	f.file, err = createAnonymous(filepath.Dir(f.destination), mode)
	if err == nil {
		return nil
	}
	path := f.newTemporaryPath()
	f.file, err = openLocked(path, os.O_CREATE|os.O_EXCL, mode)
	if err == nil {
		f.temporaryPath = path
	}
	return err
}

func (f *File) newTemporaryPath() string {
	return filepath.Join(filepath.Dir(f.destination), ".tpviz-"+rand.Text()+".tmp")
}

// ReplacesFile reports whether Commit will replace an existing file.
func (f *File) ReplacesFile() bool { return f.previous != nil }

func (f *File) Write(data []byte) (int, error) {
	n, err := f.file.Write(data)
	return n, f.wrapError("write", err)
}

// Commit moves the file to its path. Later writes append to it, and later commits do nothing.
// It fails with fs.ErrExist if another file was created at the path after Create.
func (f *File) Commit() error {
	if f.destination == "" {
		return nil
	}
	if err := f.renameToDestination(); err != nil {
		return f.wrapError("create", err)
	}
	f.destination, f.temporaryPath = "", ""
	return nil
}

func (f *File) renameToDestination() (err error) {
	if f.ReplacesFile() {
		// Some file systems report a full disk only now.
		if err := f.file.Sync(); err != nil {
			return err
		}
	}
	if f.temporaryPath == "" {
		path := f.newTemporaryPath()
		if err := linkAnonymous(f.file, path); err != nil {
			return err
		}
		f.temporaryPath = path
	}
	previous := f.previous
	f.previous = nil
	if previous == nil {
		// A rename always overwrites, so the name is reserved first.
		previous, err = openLocked(f.destination, os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
	}
	return replaceAndUnlock(f.temporaryPath, f.destination, previous)
}

// Close releases the file, and discards it unless it was committed.
func (f *File) Close() error {
	_ = f.previous.Close() // nil is allowed, and nothing was written to it
	err := f.file.Close()
	if f.temporaryPath != "" {
		err = errors.Join(err, os.Remove(f.temporaryPath))
	}
	return f.wrapError("close", err)
}

func (f *File) wrapError(operation string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: operation, Path: f.path, Err: unwrapPath(err)}
}

// unwrapPath removes the path, which may be that of a temporary file, from an error of package os.
func unwrapPath(err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return pathError.Err
	}
	if linkError, ok := errors.AsType[*os.LinkError](err); ok {
		return linkError.Err
	}
	return err
}
