package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sys/cgroup"
	"github.com/tpviz/tpviz/internal/wire"
)

// attachReplyTimeout bounds the wait for a reply from an attached program.
const attachReplyTimeout = 10 * time.Second

// attachedProcess is a program that uses pool/inspect. Its quota is read by tpviz, which is not throttled
// with it and can see the limits above its container.
type attachedProcess struct {
	*Client
	quota *cgroup.Sampler
}

// Attach connects to a program that uses pool/inspect. For any other, the error is wire.ErrNoSocket.
func Attach(ctx context.Context, pid int) (sample.Source, error) {
	connection, err := wire.Dial(pid)
	if err != nil {
		return nil, err
	}
	client, err := Connect(ctx, wire.NewConn(connection), attachReplyTimeout)
	if err != nil {
		return nil, fmt.Errorf("process %d does not show its pools: %w", pid, err)
	}
	client.info.Kind, client.info.PID = sample.Remote, pid // it reports the PID in its own namespace
	return attachedProcess{client, cgroup.Host().Watch(pid, time.Now())}, nil
}

func (p attachedProcess) Next(ctx context.Context, interval time.Duration) (*sample.Sample, error) {
	next, err := p.Client.Next(ctx, interval)
	if errors.Is(err, ErrConnectionClosed) {
		return nil, io.EOF
	}
	if err != nil {
		return nil, err
	}
	next.Quota = cmp.Or(p.quota.SampleAt(next.At), next.Quota)
	if next.Quota == nil {
		next.Unavailable = append(next.Unavailable, p.quota.ListUnavailable()...)
	}
	return next, nil
}

func (p attachedProcess) Close() error {
	p.quota.Close()
	return p.Client.Close()
}
