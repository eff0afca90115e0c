package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tpviz/tpviz/internal/sys/outputfile"
)

// wrapCreateError converts an error of outputfile.Create to an input error. It returns nil if err is nil.
func wrapCreateError(path string, err error) error {
	switch {
	case errors.Is(err, fs.ErrExist):
		err = fmt.Errorf("%s exists: choose another name, or overwrite it with --force", path)
	case errors.Is(err, outputfile.ErrLocked):
		err = fmt.Errorf("%s is being written by another process: choose another name, or wait until it has finished", path)
	}
	return newInputError(err)
}

// isSameFile reports whether path names the regular file that output describes, through any links.
func isSameFile(output fs.FileInfo, path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && os.SameFile(output, info)
}

// listMachineFiles returns the files under sys/ and proc/ of a machine directory, as --sim takes.
func listMachineFiles(directory string) (paths []string) {
	if directory == "" || filepath.Clean(directory) == "/" { // the kernel's own files cannot be replaced
		return nil
	}
	for _, root := range []string{"sys", "proc"} {
		_ = fs.WalkDir(os.DirFS(directory), root, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				paths = append(paths, filepath.Join(directory, name))
			}
			return nil
		})
	}
	return paths
}
