package procevents

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"os"

	"golang.org/x/sys/unix"
)

// Kind is the type of an Event, numbered as in linux/cn_proc.h.
type Kind uint32

// The kinds of event.
const (
	Started Kind = 0x1
	Renamed Kind = 0x200
	Exited  Kind = 0x80000000
)

// Event is a change to one thread anywhere on the machine.
type Event struct {
	Kind      Kind
	TID, PID  int
	ParentPID int    // for Started: the parent of process PID
	Name      string // for Renamed
}

// The constants of linux/connector.h and linux/cn_proc.h.
const (
	processConnector = 1 // its index, value and multicast group
	startListening   = 1
	eventOffset      = unix.SizeofNlMsghdr + 20 // after struct cn_msg
	payloadOffset    = eventOffset + 16
	minMessageBytes  = payloadOffset + 24
)

// maxEventsPerRead bounds the work of one Read on a machine that forks without pause.
const maxEventsPerRead = 20_000

var native = binary.NativeEndian

// Listener is a subscription to the kernel's process connector.
type Listener struct{ fd int }

// Listen subscribes. That needs the initial namespaces and, on most kernels, CAP_NET_ADMIN.
func Listen() (*Listener, error) {
	// In any other PID namespace the kernel ignores the request without an error.
	const initialPIDNamespace = "pid:[4026531836]"
	if namespace, _ := os.Readlink("/proc/self/ns/pid"); namespace != initialPIDNamespace {
		return nil, errors.New("process events are not delivered inside a PID namespace")
	}
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.NETLINK_CONNECTOR)
	if err != nil {
		return nil, fmt.Errorf("open the process connector: %w", err)
	}
	_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUF, 4<<20) // the default also works, up to a lower rate
	request := make([]byte, eventOffset+4)
	native.PutUint32(request, uint32(len(request)))
	native.PutUint16(request[4:], unix.NLMSG_DONE)
	native.PutUint32(request[unix.SizeofNlMsghdr:], processConnector)
	native.PutUint32(request[unix.SizeofNlMsghdr+4:], processConnector)
	native.PutUint16(request[unix.SizeofNlMsghdr+16:], 4)
	native.PutUint32(request[eventOffset:], startListening)
	err = unix.Bind(fd, &unix.SockaddrNetlink{Family: unix.AF_NETLINK, Groups: processConnector})
	if err == nil {
		_, err = unix.Write(fd, request)
	}
	if err != nil {
		_ = unix.Close(fd)
		return nil, fmt.Errorf("subscribe to process events: %w", err)
	}
	return &Listener{fd}, nil
}

// Read yields the events since the last call, or an error where the kernel dropped some.
func (l *Listener) Read() iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		var buffer [256]byte
		for range maxEventsPerRead {
			byteCount, err := unix.Read(l.fd, buffer[:])
			if errors.Is(err, unix.EAGAIN) {
				return
			}
			if !yield(parseEvent(buffer[:max(byteCount, 0)]), err) {
				return
			}
		}
	}
}

// parseEvent returns the zero Event for a short message.
func parseEvent(message []byte) Event {
	if len(message) < minMessageBytes {
		return Event{}
	}
	payload := message[payloadOffset:]
	getID := func(index int) int { return int(native.Uint32(payload[4*index:])) }
	event := Event{Kind: Kind(native.Uint32(message[eventOffset:])), TID: getID(0), PID: getID(1)}
	switch event.Kind {
	case Started:
		event.ParentPID, event.TID, event.PID = getID(1), getID(2), getID(3)
	case Renamed:
		name, _, _ := bytes.Cut(payload[8:24], []byte{0})
		event.Name = string(name)
	}
	return event
}

// Close ends the subscription.
func (l *Listener) Close() { _ = unix.Close(l.fd) }
