package procstat

import (
	"errors"
	"fmt"
)

// ErrExited is returned once the process is gone.
var ErrExited = errors.New("the process has exited")

func newNoProcessError(pid int) error { return fmt.Errorf("there is no process %d", pid) }
