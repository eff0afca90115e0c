//go:build unix

package live

import (
	"os"
	"syscall"
)

var continueSignal os.Signal = syscall.SIGCONT
