package sockdiag

import (
	"net"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

// listenWithQueue returns the address of a listener with three connections that it has not accepted.
func listenWithQueue(t *testing.T, network, address string) string {
	listener, err := net.Listen(network, address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	for range 3 {
		connection, err := net.Dial(network, listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = connection.Close() })
	}
	return listener.Addr().String()
}

func waitForSocket(t *testing.T, list func(States) ([]Socket, error), states States, matches func(Socket) bool) {
	t.Helper()
	for deadline := time.Now().Add(10 * time.Second); ; time.Sleep(time.Millisecond) {
		sockets, err := list(states)
		if slices.ContainsFunc(sockets, matches) {
			return
		}
		if err != nil || time.Now().After(deadline) {
			t.Fatalf("no matching socket among %d, error %v", len(sockets), err)
		}
	}
}

func TestAcceptQueuesAndPeers(t *testing.T) {
	tcpAddress, unixAddress := listenWithQueue(t, "tcp", "127.0.0.1:0"), listenWithQueue(t, "unix", filepath.Join(t.TempDir(), "s"))
	listFromProc := func(states States) ([]Socket, error) { return ListFromProc(os.Getpid(), states) }
	for _, list := range []func(States) ([]Socket, error){ListOwnNamespace, listFromProc} {
		waitForSocket(t, list, Listeners, func(s Socket) bool { return s.IsListener && s.Local == tcpAddress && s.Queued == 3 })
		waitForSocket(t, list, Connections, func(s Socket) bool { return !s.IsListener && s.Peer == tcpAddress && s.Inode != 0 })
	}
	waitForSocket(t, listFromProc, Listeners, func(s Socket) bool {
		return s.Local == tcpAddress && len(slices.Compact(slices.Sorted(slices.Values(s.QueuedClients)))) == 3
	})
	waitForSocket(t, ListOwnNamespace, Listeners, func(s Socket) bool { return s.Local == unixAddress && s.Queued == 3 && s.BacklogLimit > 3 })
	waitForSocket(t, ListOwnNamespace, Listeners|WithAcceptWait, func(s Socket) bool {
		return s.Local == unixAddress && len(s.QueuedClients) == 3 && s.QueuedClients[0] != 0
	})
}

func TestFindListenerAddress(t *testing.T) {
	listening := []string{"10.0.0.1:80", "0.0.0.0:80", "[::]:80", "[::]:81"}
	for expected, connection := range map[string]Socket{
		"10.0.0.1:80": {Local: "10.0.0.1:80", Port: 80}, "0.0.0.0:80": {Local: "127.0.0.1:80", Port: 80},
		"[::]:80": {Local: "[::1]:80", Port: 80}, "[::]:81": {Local: "127.0.0.1:81", Port: 81}, "/run/s": {Local: "/run/s"},
	} {
		actual := FindListenerAddress(connection, func(address string) bool { return slices.Contains(listening, address) })
		if actual != expected {
			t.Errorf("the listener of %s is %s, expected %s", connection.Local, actual, expected)
		}
	}
}

func FuzzParseReplies(f *testing.F) {
	f.Add(make([]byte, inetReplyBytes))
	f.Add(append(make([]byte, unixReplyBytes), 7, 0, 0, 0, 'a', 'b', 0))
	f.Fuzz(func(t *testing.T, reply []byte) {
		inetSocket, _ := parseInetReply(reply)
		unixSocket, _, _ := parseUnixReply(reply)
		if inetSocket.Queued < 0 || len(unixSocket.Local) > len(reply) {
			t.Errorf("decoded %+v and %+v", inetSocket, unixSocket)
		}
	})
}
