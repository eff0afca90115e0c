//go:build !unix

package termtest

import "syscall"

// newSession is never reached: pty.Open fails on this platform.
func newSession() *syscall.SysProcAttr { return nil }
