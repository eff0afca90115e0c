package outputfile

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
)

const maxSymlinkCount = 40

var descriptorPattern = regexp.MustCompile(`^/(dev|proc/\d+(/task/\d+)?)/fd/\d+$`)

// isDescriptorPath reports whether path names an open file descriptor.
func isDescriptorPath(path string) bool { return descriptorPattern.MatchString(path) }

// resolveSymlinks is like filepath.EvalSymlinks, but allows the last element not to exist, and
// stops at a descriptor path.
func resolveSymlinks(path string) (string, error) {
	for range maxSymlinkCount {
		// Split, unlike Dir, keeps "link/..", which only the file system can resolve.
		directory, name := filepath.Split(path)
		directory, err := filepath.EvalSymlinks(directory + ".")
		if err != nil {
			return "", err
		}
		resolved := filepath.Join(directory, name)
		target, err := os.Readlink(resolved)
		if err != nil || isDescriptorPath(resolved) {
			return resolved, nil
		}
		path = target
		if !filepath.IsAbs(target) {
			path = directory + string(filepath.Separator) + target
		}
	}
	return "", fmt.Errorf("more than %d levels of symbolic links", maxSymlinkCount)
}
