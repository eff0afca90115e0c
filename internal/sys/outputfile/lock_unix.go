//go:build unix

package outputfile

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// openLocked opens path for writing with additional flags, and locks it until it is closed.
func openLocked(path string, flags int, mode fs.FileMode) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|flags, mode)
	if err != nil {
		return nil, err
	}
	// Another writer may have replaced the file between the open and the lock.
	if !tryLock(file) || !isFileAt(file, path) {
		_ = file.Close()
		return nil, ErrLocked
	}
	return file, nil
}

// tryLock returns false only if another writer holds the lock: a file system without locks stays usable.
func tryLock(file *os.File) bool {
	return !errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}

func isFileAt(file *os.File, path string) bool {
	opened, openedErr := file.Stat()
	named, namedErr := os.Stat(path)
	return openedErr == nil && namedErr == nil && (os.SameFile(opened, named) || !opened.Mode().IsRegular())
}

// replaceAndUnlock renames source to destination, and closes previous, the file that was there.
func replaceAndUnlock(source, destination string, previous *os.File) error {
	defer previous.Close()
	return os.Rename(source, destination)
}

// copyOwner gives file the group and the owner of original, as far as this user may.
func copyOwner(file *os.File, original fs.FileInfo) {
	if stat, ok := original.Sys().(*syscall.Stat_t); ok {
		_ = file.Chown(-1, int(stat.Gid))
		_ = file.Chown(int(stat.Uid), -1)
	}
}
