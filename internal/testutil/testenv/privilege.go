// Package testenv decides whether the environment may make a test skip.
package testenv

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
	"testing"
)

// SkipWithoutPrivilege skips the test if err reports a missing privilege (EPERM, EACCES or EROFS),
// and fails it on any other error. With CI=true it never skips.
func SkipWithoutPrivilege(tb testing.TB, err error) {
	tb.Helper()
	if err == nil {
		return
	}
	if os.Getenv("CI") != "true" && (errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS)) {
		tb.Skip(err)
	}
	tb.Fatal(err)
}
