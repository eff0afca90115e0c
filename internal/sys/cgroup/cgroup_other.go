//go:build !linux

package cgroup

import (
	"io/fs"
	"os"
)

// RemoveStale does nothing on this platform.
func RemoveStale() {}

// NewHostFS returns the root file system.
func NewHostFS() fs.FS { return os.DirFS("/") }

func isLeafDirectory(fs.FileInfo) bool { return false }

func readOpenFileLimit() int { return 0 }
