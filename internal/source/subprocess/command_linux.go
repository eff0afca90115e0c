package subprocess

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/tpviz/tpviz/internal/sys/cgroup"
	"github.com/tpviz/tpviz/internal/wire"
)

const commandQuotaPeriod = 100 * time.Millisecond // the default of Docker and Kubernetes

// StartCommand starts a program under a supervisor process, which terminates the program and its
// descendants on Command.Stop, or when this process dies.
func StartCommand(ctx context.Context, options CommandOptions) (*Command, error) {
	files := []*os.File{options.Input, options.Output}
	var supervisor *child
	var group *cgroup.Group
	var err error
	if options.Quota > 0 {
		supervisor, group, err = startWithQuota(ctx, files, cgroup.Bandwidth{CPUs: options.Quota, Period: commandQuotaPeriod})
	} else {
		supervisor, err = startChild(ctx, files)
	}
	if err != nil {
		return nil, err
	}
	// Receive reports a closed connection.
	_ = supervisor.conn.Send(startRequest{Command: []byte(options.Path + "\x00" + strings.Join(options.Args, "\x00"))})
	pid, err := supervisor.conn.Receive[int](wire.MaxRequestBytes)
	if err != nil {
		return nil, errors.Join(supervisor.terminate(), group.Remove())
	}
	return &Command{PID: pid, Stop: sync.OnceValue(func() error {
		if group != nil {
			_ = group.SetBandwidth(cgroup.Bandwidth{}) // exiting needs CPU time
		}
		_ = supervisor.conn.Send(0) // any message requests termination
		failure, err := supervisor.conn.Receive[string](wire.MaxRequestBytes)
		exitErr := supervisor.terminate()
		if err != nil {
			err = fmt.Errorf("the supervisor of %s has ended: %w", options.Args[0], exitErr)
		} else if failure != "" {
			err = ExitError(options.Args[0] + " " + failure)
		}
		return errors.Join(err, group.Remove())
	})}, nil
}
