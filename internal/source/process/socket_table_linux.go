package process

import (
	"strconv"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sys/sockdiag"
	"github.com/tpviz/tpviz/internal/sys/threadwait"
)

// socketTable caches the sockets of one network namespace.
type socketTable struct {
	isOwnNamespace bool
	pid            int  // a process in the namespace
	isFromProc     bool // sock_diag failed for the latest list
	err            error

	listeners, connections map[uint64]sockdiag.Socket // by inode
	listenerGeneration     int                        // grows when a listener appears
	isListening            map[string]bool            // by address
	unreadCounts           map[string]sample.Count    // by listener address
	oldestWaits            map[string]time.Duration   // in the accept queue, by listener address
	acceptQueues           acceptQueues

	listenerCycle, connectionCycle dutyCycle
	connectionsReadTime            time.Time
}

func (t *socketTable) findListenerAddress(connection sockdiag.Socket) string {
	return sockdiag.FindListenerAddress(connection, func(address string) bool { return t.isListening[address] })
}

func (t *socketTable) list(states sockdiag.States) map[uint64]sockdiag.Socket {
	var sockets []sockdiag.Socket
	if t.isOwnNamespace {
		sockets, t.err = sockdiag.ListOwnNamespace(states)
	} else {
		sockets, t.err = sockdiag.ListOtherNamespace(t.pid, states)
	}
	t.isFromProc = t.err != nil
	if t.isFromProc {
		sockets, t.err = sockdiag.ListFromProc(t.pid, states)
	}
	byInode := make(map[uint64]sockdiag.Socket, len(sockets))
	for _, socket := range sockets {
		byInode[socket.Inode] = socket
		if socket.AcceptWait > 0 {
			address := t.findListenerAddress(socket)
			t.oldestWaits[address] = max(t.oldestWaits[address], socket.AcceptWait)
		}
	}
	delete(byInode, 0)
	return byInode
}

func (t *socketTable) readListeners() {
	listeners := t.list(sockdiag.Listeners)
	t.isListening = map[string]bool{}
	hasQueue, hasUnixQueue := false, false
	for inode, listener := range listeners {
		hasQueue = hasQueue || listener.Queued > 0
		hasUnixQueue = hasUnixQueue || listener.Port == 0 && listener.Queued > 0
		t.isListening[listener.Local] = true
		if _, isKnown := t.listeners[inode]; !isKnown {
			t.listenerGeneration++
		}
	}
	t.listeners = listeners
	t.listenerCycle.isUrgent = hasUnixQueue || hasQueue && t.isFromProc // acceptQueues needs frequent updates
	withClients := listeners
	if hasUnixQueue { // a separate query, because its list can be incomplete
		withClients = t.list(sockdiag.Listeners | sockdiag.WithAcceptWait)
	}
	t.acceptQueues.update(withClients, time.Now())
}

func (t *socketTable) readConnections() {
	states := sockdiag.Connections
	for _, listener := range t.listeners {
		if listener.Queued > 0 {
			states |= sockdiag.WithAcceptWait
		}
	}
	t.oldestWaits = map[string]time.Duration{}
	t.connections, t.connectionsReadTime = t.list(states), time.Now()
	t.unreadCounts = map[string]sample.Count{}
	for _, connection := range t.connections {
		if connection.Queued > 0 {
			t.unreadCounts[t.findListenerAddress(connection)]++
		}
	}
}

// isWaitLowerBound reports whether listener has a queue for which the kernel reports no wait.
func (t *socketTable) isWaitLowerBound(listener sockdiag.Socket) bool {
	return listener.Queued != 0 && (listener.Port == 0 || t.isFromProc)
}

// getOldestWait returns how long the oldest connection in listener's queue had waited when it was last read.
func (t *socketTable) getOldestWait(listener sockdiag.Socket) sample.Nanos {
	switch {
	case listener.Queued == 0:
		return 0
	case t.isWaitLowerBound(listener):
		return t.acceptQueues.getOldestWait(listener.Inode)
	}
	return sample.Nanos(t.oldestWaits[listener.Local])
}

func (t *socketTable) describe(inode uint64) threadwait.Descriptor {
	if _, isListener := t.listeners[inode]; isListener {
		return threadwait.Descriptor{Kind: threadwait.Listener}
	}
	if _, isKnown := t.connections[inode]; !isKnown {
		t.connectionCycle.run(0, t.readConnections)
	}
	socket, isKnown := t.connections[inode]
	switch {
	case !isKnown:
		return threadwait.Descriptor{Kind: threadwait.UnknownSocket}
	case socket.Port != 0 && t.isListening[t.findListenerAddress(socket)]:
		return threadwait.Descriptor{Kind: threadwait.Inbound, Name: "clients of :" + strconv.Itoa(int(socket.Port))}
	case socket.Port == 0 && socket.Local != "":
		return threadwait.Descriptor{Kind: threadwait.Inbound, Name: "clients of " + socket.Local}
	case socket.Peer == "": // a socket pair
		return threadwait.Descriptor{}
	}
	return threadwait.Descriptor{Kind: threadwait.Outbound, Name: socket.Peer}
}
