package sockdiag

import (
	"hash/maphash"
	"net"
	"strconv"

	"github.com/prometheus/procfs"

	"github.com/tpviz/tpviz/internal/sample"
)

var clientSeed = maphash.MakeSeed()

// ListFromProc returns the TCP sockets in the network namespace of process pid. It needs no
// privilege, but is about ten times as slow as sock_diag, and knows no backlog limit or AcceptWait.
func ListFromProc(pid int, states States) ([]Socket, error) {
	proc, err := procfs.NewFS("/proc/" + strconv.Itoa(pid))
	if err != nil {
		return nil, err
	}
	rows, err := proc.NetTCP() //nolint:staticcheck // netlink sees only the caller's network namespace
	if err != nil {
		return nil, err
	}
	ipv6Rows, _ := proc.NetTCP6() //nolint:staticcheck // as above; it fails if IPv6 is disabled
	var sockets, queued []Socket
	isListening := map[string]bool{}
	for _, row := range append(rows, ipv6Rows...) {
		isQueued, isSelected := row.Inode == 0 && Connections&(1<<row.St) != 0, states&(1<<row.St) != 0
		if !isQueued && !isSelected {
			continue
		}
		local, peer := net.TCPAddr{IP: row.LocalAddr, Port: int(row.LocalPort)}, net.TCPAddr{IP: row.RemAddr, Port: int(row.RemPort)}
		socket := Socket{
			Inode: row.Inode, IsListener: row.St == stateListen, Local: local.String(), Peer: peer.String(), Port: uint16(row.LocalPort),
			Queued: sample.Count(row.RxQueue), BacklogLimit: sample.Unknown,
		}
		if isQueued {
			queued = append(queued, socket)
		}
		if isSelected {
			sockets = append(sockets, socket)
		}
		if socket.IsListener {
			isListening[socket.Local] = true
		}
	}
	clientsByAddress := map[string][]uint64{}
	for _, connection := range queued {
		address := FindListenerAddress(connection, func(address string) bool { return isListening[address] })
		clientsByAddress[address] = append(clientsByAddress[address], maphash.String(clientSeed, connection.Peer))
	}
	for i, socket := range sockets {
		if socket.IsListener && socket.Queued > 0 {
			sockets[i].QueuedClients = clientsByAddress[socket.Local]
		}
	}
	return sockets, nil
}
