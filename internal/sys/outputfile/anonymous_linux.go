package outputfile

import (
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

const descriptorDirectory = "/proc/self/fd"

// createAnonymous creates a locked file without a name on the file system of directory.
func createAnonymous(directory string, mode fs.FileMode) (*os.File, error) {
	if _, err := os.Stat(descriptorDirectory); err != nil { // linkAnonymous needs it
		return nil, err
	}
	file, err := os.OpenFile(directory, os.O_WRONLY|unix.O_TMPFILE, mode)
	if err != nil {
		return nil, err
	}
	tryLock(file) // no other process can have it open
	return file, nil
}

func linkAnonymous(file *os.File, path string) error {
	return unix.Linkat(unix.AT_FDCWD, fmt.Sprintf("%s/%d", descriptorDirectory, file.Fd()), unix.AT_FDCWD, path, unix.AT_SYMLINK_FOLLOW)
}
