// Package wire carries a sample.Source between two processes.
//
// Each message is its length in four bytes, then CBOR. The client sends its version and receives
// the source's Info. After that it asks for one sample at a time, so a slow client queues nothing,
// and may send commands meanwhile.
package wire

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/tpviz/tpviz/internal/sample"
)

// Version changes when a message changes its meaning. A new field does not change it.
const Version = 1

// The limits of a message. A sample of 8,192 workers on 512 CPUs is within them.
const (
	MaxRequestBytes = 4 << 10
	MaxReplyBytes   = 16 << 20
	maxListLength   = 1 << 18
)

// Request is a message from the client, with one of Version, Interval and Command set.
type Request struct {
	Version   int             `cbor:"Version,omitempty"`
	Interval  time.Duration   `cbor:"Next,omitempty"` // requests the next sample
	Command   *sample.Command `cbor:"Command,omitempty"`
	RequestID int64           `cbor:"Serial,omitempty"` // of the command, from 1
}

// Reply is a message from the server. It answers the command with that RequestID, or else the
// handshake or a sample request. An answer to the latter with neither Sample nor Error ends the samples.
type Reply struct {
	Info      *sample.Info   `cbor:"Info,omitempty"`
	Sample    *sample.Sample `cbor:"Sample,omitempty"`
	RequestID int64          `cbor:"Serial,omitempty"`
	Error     string         `cbor:"Error,omitempty"`
}

// Both sets of options are valid, which every test of the package shows.
var (
	encoding, _ = cbor.EncOptions{Time: cbor.TimeRFC3339Nano}.UserBufferEncMode()
	// A thread's name need not be UTF-8.
	decoding, _ = cbor.DecOptions{MaxArrayElements: maxListLength, MaxMapPairs: 256, UTF8: cbor.UTF8DecodeInvalid}.DecMode()
)

// Conn is one end of a connection. One goroutine receives; any may send.
type Conn struct {
	io.ReadWriteCloser
	incoming bytes.Buffer

	sendMu   sync.Mutex
	outgoing bytes.Buffer
}

// NewConn frames messages on a connection.
func NewConn(connection io.ReadWriteCloser) *Conn { return &Conn{ReadWriteCloser: connection} }

const headerLength = 4

// Send writes one message.
func (l *Conn) Send[M any](message M) error {
	l.sendMu.Lock()
	defer l.sendMu.Unlock()
	l.outgoing.Reset()
	l.outgoing.Write(make([]byte, headerLength))
	if err := encoding.MarshalToBuffer(message, &l.outgoing); err != nil {
		return err
	}
	frame := l.outgoing.Bytes()
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-headerLength))
	_, err := l.Write(frame)
	return err
}

// MalformedError is a message that breaks the protocol, as opposed to a connection that ended.
type MalformedError struct{ Cause error }

func (e MalformedError) Error() string { return "malformed message: " + e.Cause.Error() }

// Receive reads one message of at most maxBytes. Memory grows only as bytes arrive.
func (l *Conn) Receive[M any](maxBytes int64) (message M, err error) {
	var header [headerLength]byte
	if _, err := io.ReadFull(l, header[:]); err != nil {
		return message, err
	}
	length := int64(binary.BigEndian.Uint32(header[:]))
	if length > maxBytes {
		return message, MalformedError{fmt.Errorf("%d bytes long, and the limit is %d", length, maxBytes)}
	}
	l.incoming.Reset()
	if _, err := io.CopyN(&l.incoming, l, length); err != nil {
		return message, err
	}
	if err := decoding.Unmarshal(l.incoming.Bytes(), &message); err != nil {
		return message, MalformedError{err}
	}
	return message, nil
}
