// Package remote is a source in another process: a program that uses pool/inspect, or a child of
// tpviz that runs under a quota.
package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/wire"
)

// commandTimeout is how long Send waits for an answer. The other side may be frozen by its quota.
const commandTimeout = 2 * time.Second

// Client is a sample.Source that is served over a wire.Conn.
type Client struct {
	conn         *wire.Conn
	info         sample.Info
	replyTimeout time.Duration

	replies        chan wire.Reply // to the handshake and to Next
	isReplyPending bool            // a reply is due, perhaps to a Next that was cancelled

	commandMu      sync.Mutex // one command at a time
	lastRequestID  int64
	commandReplies chan wire.Reply

	done chan struct{}
	err  error // set before done is closed
}

// ErrConnectionClosed is returned when the other process has closed the connection or exited.
var ErrConnectionClosed = errors.New("the other process closed the connection")

// Connect performs the handshake on conn, which it closes on failure. A request fails if its
// reply is more than replyTimeout late.
func Connect(ctx context.Context, conn *wire.Conn, replyTimeout time.Duration) (*Client, error) {
	c := &Client{
		conn: conn, replyTimeout: replyTimeout,
		replies: make(chan wire.Reply, 1), commandReplies: make(chan wire.Reply, 1), done: make(chan struct{}),
	}
	go c.receiveReplies()
	reply, err := c.roundTrip(ctx, wire.Request{Version: wire.Version})
	if err == nil && (reply.Info == nil || reply.Info.Topology.Validate() != nil) {
		err = wire.MalformedError{Cause: errors.New("it describes no valid machine")}
	}
	if err != nil {
		_ = c.Close()
		return nil, err
	}
	c.info = *reply.Info
	return c, nil
}

func (c *Client) receiveReplies() {
	defer close(c.done)
	for {
		reply, err := c.conn.Receive[wire.Reply](wire.MaxReplyBytes)
		if err != nil {
			c.err = ErrConnectionClosed
			if errors.As(err, new(wire.MalformedError)) {
				c.err = err
			}
			return
		}
		destination := c.replies
		if reply.RequestID != 0 {
			destination = c.commandReplies
			select {
			case <-destination: // a late reply to a command that timed out
			default:
			}
		}
		select {
		case destination <- reply:
		default:
			c.err = wire.MalformedError{Cause: errors.New("a reply without a request")}
			return
		}
	}
}

func (c *Client) roundTrip(ctx context.Context, request wire.Request) (reply wire.Reply, err error) {
	if !c.isReplyPending {
		_ = c.conn.Send(request) // receiveReplies reports a broken connection, after any final reply
		c.isReplyPending = true
	}
	// Counting ticks leaves out time for which this process was itself suspended.
	const tickCount = 10
	ticker := time.NewTicker((request.Interval + c.replyTimeout) / tickCount)
	defer ticker.Stop()
	for range tickCount {
		select {
		case <-ticker.C:
			continue
		case <-ctx.Done():
			return reply, ctx.Err()
		case reply = <-c.replies:
		case <-c.done:
			if len(c.replies) == 0 {
				return reply, c.err
			}
			reply = <-c.replies
		}
		c.isReplyPending = false
		if reply.Error != "" {
			err = errors.New(reply.Error)
		}
		return reply, err
	}
	return reply, fmt.Errorf("no reply within %s: the process may be stopped", c.replyTimeout)
}

// Info describes the remote source.
func (c *Client) Info() sample.Info { return c.info }

// Next returns the remote source's next sample.
func (c *Client) Next(ctx context.Context, interval time.Duration) (*sample.Sample, error) {
	reply, err := c.roundTrip(ctx, wire.Request{Interval: interval})
	if err == nil && reply.Sample == nil {
		err = io.EOF
	}
	return reply.Sample, err
}

// Send forwards command and returns the remote source's error.
func (c *Client) Send(command sample.Command) error {
	c.commandMu.Lock()
	defer c.commandMu.Unlock()
	c.lastRequestID++
	// A write can wait only on a server that has ignored thousands of bytes of commands.
	if c.conn.Send(wire.Request{Command: &command, RequestID: c.lastRequestID}) != nil {
		return ErrConnectionClosed
	}
	for timeout := time.After(commandTimeout); ; {
		select {
		case <-timeout:
			return errors.New("no reply yet: the command will apply when the process next runs")
		case <-c.done:
			return c.err
		case reply := <-c.commandReplies:
			if reply.RequestID != c.lastRequestID {
				continue
			}
			if reply.Error != "" {
				return errors.New(reply.Error)
			}
			return nil
		}
	}
}

// Close closes the connection.
func (c *Client) Close() error {
	_ = c.conn.Close() // fails only if closed already
	<-c.done
	return nil
}
