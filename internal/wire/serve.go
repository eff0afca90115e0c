package wire

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
)

// minSampleInterval bounds the load that a client can put on the server.
const minSampleInterval = 10 * time.Millisecond

// Serve answers one client from the source that open returns, until the connection ends. It
// closes both.
func Serve(conn *Conn, open func() (sample.Source, error)) {
	defer conn.Close()
	handshake, err := conn.Receive[Request](MaxRequestBytes)
	if err != nil {
		return
	}
	if handshake.Version != Version {
		_ = conn.Send(Reply{Error: fmt.Sprintf("it uses protocol version %d, and this tpviz uses version %d: build both from one release", Version, handshake.Version)})
		return
	}
	source, err := open()
	if err != nil {
		_ = conn.Send(Reply{Error: err.Error()})
		return
	}
	defer source.Close()
	if conn.Send(Reply{Info: new(source.Info())}) != nil {
		return
	}

	ctx, cancel := context.WithCancel(context.Background())
	intervals := make(chan time.Duration, 1)
	var sampling sync.WaitGroup
	sampling.Go(func() { sendSamples(ctx, conn, source, intervals) })
	handleRequests(conn, source, intervals)
	cancel()
	_ = conn.Close() // ends a write that the client is not reading
	sampling.Wait()
}

func handleRequests(conn *Conn, source sample.Source, intervals chan<- time.Duration) {
	defer close(intervals)
	for {
		request, err := conn.Receive[Request](MaxRequestBytes)
		if err != nil {
			return
		}
		if request.Command != nil {
			if conn.Send(Reply{RequestID: request.RequestID, Error: formatError(source.Send(*request.Command))}) != nil {
				return
			}
			continue
		}
		select {
		case intervals <- max(request.Interval, minSampleInterval):
		default:
			return // the client did not wait for its answer
		}
	}
}

func sendSamples(ctx context.Context, conn *Conn, source sample.Source, intervals <-chan time.Duration) {
	for interval := range intervals {
		next, err := source.Next(ctx, interval)
		if errors.Is(err, io.EOF) {
			next, err = nil, nil
		}
		if ctx.Err() != nil || conn.Send(Reply{Sample: next, Error: formatError(err)}) != nil {
			return
		}
	}
}

func formatError(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
