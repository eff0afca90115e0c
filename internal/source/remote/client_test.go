package remote

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/internal/wire"
	"github.com/tpviz/tpviz/topology"
)

// fakeSource is a source that gives its samples one interval apart.
type fakeSource struct {
	samples []*sample.Sample
	closed  chan struct{}
}

var info = sample.Info{Kind: sample.Live, Name: "a\xff", StartTime: time.Unix(5, 6).UTC(), Topology: topology.Uniform(1, 2, 2)}

func (s *fakeSource) Info() sample.Info { return info }
func (s *fakeSource) Close() error      { close(s.closed); return nil }

func (s *fakeSource) Send(command sample.Command) error {
	time.Sleep(time.Duration(command.Argument))
	if command.Pool > 0 {
		return errors.New("no such pool")
	}
	return nil
}

func (s *fakeSource) Next(ctx context.Context, interval time.Duration) (*sample.Sample, error) {
	if len(s.samples) == 0 {
		return nil, io.EOF
	}
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(interval):
	}
	next := s.samples[0]
	s.samples = s.samples[1:]
	return next, nil
}

var fullSample = &sample.Sample{
	At:      time.Second,
	Pools:   []sample.Pool{{Name: "p", Settings: &setting.Values{3, 4}, Queued: sample.Unknown, WaitTimes: [sample.CauseCount]sample.Nanos{1, 2}}},
	Loads:   []sample.Load{{Run: sample.Histogram{First: 3, Counts: []int64{1, 0, 2}}}},
	Workers: []sample.Worker{{Name: "\xfe\n", State: sample.Asleep}},
	Quota:   &sample.Quota{CPUs: 0.1, Ended: []sample.Period{{End: 7, WasThrottled: true}}},
}

func connect(t *testing.T, samples ...*sample.Sample) *Client {
	clientConn, serverConn := net.Pipe()
	source := &fakeSource{samples, make(chan struct{})}
	go wire.Serve(wire.NewConn(serverConn), func() (sample.Source, error) { return source, nil })
	client, err := Connect(t.Context(), wire.NewConn(clientConn), time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = client.Close()
		<-source.closed
	})
	return client
}

func TestSampleIsDeliveredAfterCancelledNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := connect(t, fullSample)
		shortContext, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := client.Next(shortContext, time.Minute); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a cancelled wait gives %v", err)
		}
		if actual, err := client.Next(t.Context(), time.Minute); err != nil || !reflect.DeepEqual(actual, fullSample) || !reflect.DeepEqual(client.Info(), info) {
			t.Errorf("got %+v of %+v, %v", actual, client.Info(), err)
		}
		if _, err := client.Next(t.Context(), time.Minute); !errors.Is(err, io.EOF) {
			t.Errorf("the end gives %v", err)
		}
	})
}

func TestLateCommandReplyIsDiscarded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := connect(t)
		if err := client.Send(sample.Command{Argument: float64(commandTimeout + time.Second)}); err == nil {
			t.Error("a slow command was waited for")
		}
		if err := client.Send(sample.Command{Pool: 1}); err == nil || err.Error() != "no such pool" {
			t.Errorf("verdict = %v", err)
		}
	})
}

func TestSilentServerTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		clientConn, serverConn := net.Pipe()
		go func() { _, _ = io.Copy(io.Discard, serverConn) }()
		if _, err := Connect(t.Context(), wire.NewConn(clientConn), time.Second); err == nil || !strings.Contains(err.Error(), "no reply") {
			t.Errorf("error = %v", err)
		}
	})
}

// replayConn is a connection that returns fixed bytes and discards writes.
type replayConn struct {
	io.Reader
	io.Writer
}

func (replayConn) Close() error { return nil }

func encodeFrames[M wire.Request | wire.Reply](messages ...M) []byte {
	var buffer bytes.Buffer
	for _, message := range messages {
		_ = wire.NewConn(replayConn{Writer: &buffer}).Send(message)
	}
	return buffer.Bytes()
}

func TestBadServers(t *testing.T) {
	var errorReply bytes.Buffer
	wire.Serve(wire.NewConn(replayConn{bytes.NewReader(encodeFrames(wire.Request{Version: 99})), &errorReply}), nil)
	for expected, received := range map[string][]byte{
		"version 99":            errorReply.Bytes(),
		"the limit is":          []byte("HTTP/1.1 400 Bad Request"),
		"no valid machine":      encodeFrames(wire.Reply{Info: &sample.Info{Topology: &topology.Topology{CPUs: []topology.CPU{{ID: 1 << 40}}}}}),
		"closed the connection": encodeFrames(wire.Reply{Info: &info})[:20],
	} {
		if _, err := Connect(t.Context(), wire.NewConn(replayConn{bytes.NewReader(received), io.Discard}), time.Minute); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("error = %v, expected %q", err, expected)
		}
	}
}

func FuzzBothEnds(f *testing.F) {
	f.Add(encodeFrames(wire.Reply{Info: &info}, wire.Reply{RequestID: 1}, wire.Reply{Sample: fullSample}))
	f.Add(encodeFrames(wire.Request{Version: wire.Version}, wire.Request{Interval: 1}, wire.Request{Command: &sample.Command{Pool: 1}}))
	f.Fuzz(func(t *testing.T, received []byte) {
		wire.Serve(wire.NewConn(replayConn{bytes.NewReader(received), io.Discard}), func() (sample.Source, error) {
			return immediateSource{&fakeSource{closed: make(chan struct{})}}, nil
		})
		client, err := Connect(t.Context(), wire.NewConn(replayConn{bytes.NewReader(received), io.Discard}), time.Minute)
		if err != nil {
			return
		}
		defer client.Close()
		client.Info().Topology.DistanceTable()
		for err == nil {
			var next *sample.Sample
			next, err = client.Next(t.Context(), 1)
			if err == nil && next == nil {
				t.Fatal("neither a sample nor an error")
			}
		}
	})
}

// immediateSource is a fakeSource whose Send never sleeps.
type immediateSource struct{ *fakeSource }

func (immediateSource) Send(sample.Command) error { return nil }
