// Package sockdiag lists the TCP and Unix stream sockets of a Linux network namespace.
package sockdiag

import (
	"strconv"
	"strings"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
)

// Socket is one end of a connection, or a listener.
type Socket struct {
	Inode       uint64 // 0 for a connection that has not been accepted
	IsListener  bool
	Local, Peer string // "127.0.0.1:80" or a path; empty for an unnamed Unix socket
	Port        uint16 // the local one; 0 for a Unix socket

	// Queued is the length of a listener's accept queue, or the unread bytes of a connection.
	Queued       sample.Count
	BacklogLimit sample.Count // of a listener; may be sample.Unknown

	// AcceptWait is how long a TCP connection has been in the accept queue. It is 0 unless WithAcceptWait was requested from sock_diag.
	AcceptWait time.Duration
	// QueuedClients identifies the clients in a listener's accept queue, where AcceptWait is not available.
	// From sock_diag it has a Unix listener's, by inode and oldest first, with 0 for a client that has closed
	// its socket. From /proc it has a TCP listener's, in any order.
	QueuedClients []uint64
}

// States selects sockets by a mask of TCP states, which Unix sockets share.
type States uint32

const (
	stateEstablished = 1
	stateSynSent     = 2
	stateCloseWait   = 8
	stateListen      = 10
)

// The selections.
const (
	Listeners   States = 1 << stateListen
	Connections States = 1<<stateEstablished | 1<<stateSynSent | 1<<stateCloseWait

	// WithAcceptWait is a flag that requests Socket.AcceptWait and Socket.QueuedClients. It makes each reply
	// four times as large, and the list can end early at a Unix listener with over 8,000 queued clients.
	WithAcceptWait States = 1 << 31
)

// FindListenerAddress returns the address of the listener that connection would have arrived at: its own
// local one if isListening accepts that, and otherwise a wildcard.
func FindListenerAddress(connection Socket, isListening func(address string) bool) string {
	if connection.Port == 0 || isListening(connection.Local) {
		return connection.Local
	}
	port := strconv.Itoa(int(connection.Port))
	if ipv4Wildcard := "0.0.0.0:" + port; !strings.HasPrefix(connection.Local, "[") && isListening(ipv4Wildcard) {
		return ipv4Wildcard
	}
	return "[::]:" + port
}
