package sockdiag

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"net/netip"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tpviz/tpviz/internal/sample"
)

// The sizes and constants of linux/inet_diag.h and linux/unix_diag.h.
const (
	inetRequestBytes, inetReplyBytes = 56, 72
	unixRequestBytes, unixReplyBytes = 24, 16

	inetAttributeInfo, tcpInfoLastDataSentOffset = 2, 44

	unixAttributeName, unixAttributePeer, unixAttributeQueues = 0, 2, 4
	unixShowNamePeerAndQueues                                 = 0x1 | 0x4 | 0x10

	unixAttributeQueuedClients, unixShowQueuedClients = 3, 0x8
)

var native = binary.NativeEndian

// ListOwnNamespace returns the sockets in the caller's network namespace. It needs no privilege.
func ListOwnNamespace(states States) ([]Socket, error) {
	fd, err := openSocket()
	if err != nil {
		return nil, fmt.Errorf("open sock_diag: %w", err)
	}
	return listAndClose(fd, states)
}

// ListOtherNamespace returns the sockets in the network namespace of process pid. It needs CAP_SYS_ADMIN.
func ListOtherNamespace(pid int, states States) ([]Socket, error) {
	fd, err := openSocketNextTo(pid)
	if err != nil {
		return nil, fmt.Errorf("open sock_diag in the network namespace of process %d: %w", pid, err)
	}
	return listAndClose(fd, states)
}

func listAndClose(fd int, states States) ([]Socket, error) {
	defer unix.Close(fd)
	var sockets []Socket
	buffer := make([]byte, 32<<10) // the kernel's largest message
	for _, family := range []byte{unix.AF_INET, unix.AF_INET6} {
		request := make([]byte, inetRequestBytes)
		request[0], request[1] = family, unix.IPPROTO_TCP
		if states&WithAcceptWait != 0 {
			request[2] = 1 << (inetAttributeInfo - 1)
		}
		native.PutUint32(request[4:], uint32(states))
		err := dump(fd, request, buffer, func(reply []byte) {
			if socket, ok := parseInetReply(reply); ok {
				sockets = append(sockets, socket)
			}
		})
		if err != nil && family == unix.AF_INET { // IPv6 can be disabled
			return nil, fmt.Errorf("query sock_diag: %w", err)
		}
	}
	return append(sockets, listUnixSockets(fd, states, buffer)...), nil
}

// listUnixSockets returns nothing on a kernel without unix_diag.
func listUnixSockets(fd int, states States, buffer []byte) []Socket {
	request := make([]byte, unixRequestBytes)
	request[0] = unix.AF_UNIX
	native.PutUint32(request[4:], uint32(states))
	attributes := uint32(unixShowNamePeerAndQueues)
	if states&WithAcceptWait != 0 {
		attributes |= unixShowQueuedClients
	}
	native.PutUint32(request[12:], attributes)
	var sockets []Socket
	var peerInodes []uint64
	names := map[uint64]string{}
	_ = dump(fd, request, buffer, func(reply []byte) {
		if socket, peerInode, ok := parseUnixReply(reply); ok {
			sockets, peerInodes = append(sockets, socket), append(peerInodes, peerInode)
			names[socket.Inode] = socket.Local
		}
	})
	for i, inode := range peerInodes {
		sockets[i].Peer = names[inode]
	}
	return sockets
}

// dump sends request and calls handle with the payload of each reply.
func dump(fd int, request, buffer []byte, handle func(reply []byte)) error {
	header := unix.NlMsghdr{Len: uint32(unix.SizeofNlMsghdr + len(request)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST | unix.NLM_F_DUMP}
	message, _ := binary.Append(nil, native, header) // fixed size: cannot fail
	if _, err := unix.Write(fd, append(message, request...)); err != nil {
		return err
	}
	for {
		byteCount, err := unix.Read(fd, buffer)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil {
			return err
		}
		replies, err := syscall.ParseNetlinkMessage(buffer[:byteCount])
		if err != nil {
			return err
		}
		for _, reply := range replies {
			if reply.Header.Type == unix.SOCK_DIAG_BY_FAMILY {
				handle(reply.Data)
				continue
			}
			// NLMSG_DONE and NLMSG_ERROR both start with a negated error number.
			if len(reply.Data) >= 4 && native.Uint32(reply.Data) != 0 {
				return unix.Errno(-int32(native.Uint32(reply.Data)))
			}
			return nil
		}
	}
}

// parseInetReply decodes a struct inet_diag_msg.
func parseInetReply(reply []byte) (Socket, bool) {
	if len(reply) < inetReplyBytes {
		return Socket{}, false
	}
	parseEndpoint := func(portOffset, addressOffset int) netip.AddrPort {
		address := netip.AddrFrom16([16]byte(reply[addressOffset:])).Unmap()
		if reply[0] == unix.AF_INET {
			address = netip.AddrFrom4([4]byte(reply[addressOffset:]))
		}
		return netip.AddrPortFrom(address, binary.BigEndian.Uint16(reply[portOffset:]))
	}
	local := parseEndpoint(4, 8)
	socket := Socket{
		Inode: uint64(native.Uint32(reply[68:])), IsListener: reply[1] == stateListen,
		Local: local.String(), Peer: parseEndpoint(6, 24).String(), Port: local.Port(),
		Queued: sample.Count(native.Uint32(reply[56:])), BacklogLimit: sample.Count(native.Uint32(reply[60:])),
	}
	for kind, value := range listAttributes(reply[inetReplyBytes:]) {
		// Nothing is sent before accept, so tcpi_last_data_sent counts from the handshake.
		if kind == inetAttributeInfo && socket.Inode == 0 && len(value) >= tcpInfoLastDataSentOffset+4 {
			socket.AcceptWait = time.Duration(native.Uint32(value[tcpInfoLastDataSentOffset:])) * time.Millisecond
		}
	}
	return socket, true
}

// listAttributes yields the type and the value of each netlink attribute in data.
func listAttributes(data []byte) iter.Seq2[uint16, []byte] {
	return func(yield func(uint16, []byte) bool) {
		for len(data) >= unix.SizeofNlAttr {
			length := int(native.Uint16(data))
			if length < unix.SizeofNlAttr || length > len(data) || !yield(native.Uint16(data[2:]), data[unix.SizeofNlAttr:length]) {
				return
			}
			data = data[min((length+3)&^3, len(data)):]
		}
	}
}

// parseUnixReply decodes a struct unix_diag_msg and its attributes.
func parseUnixReply(reply []byte) (socket Socket, peerInode uint64, ok bool) {
	if len(reply) < unixReplyBytes || reply[1] == unix.SOCK_DGRAM {
		return socket, 0, false
	}
	socket = Socket{Inode: uint64(native.Uint32(reply[4:])), IsListener: reply[2] == stateListen, Queued: sample.Unknown, BacklogLimit: sample.Unknown}
	for kind, value := range listAttributes(reply[unixReplyBytes:]) {
		switch {
		case kind == unixAttributeName: // an abstract name starts with NUL
			socket.Local = strings.ReplaceAll(string(bytes.TrimRight(value, "\x00")), "\x00", "@")
		case kind == unixAttributePeer && len(value) >= 4:
			peerInode = uint64(native.Uint32(value))
		case kind == unixAttributeQueuedClients:
			for ; len(value) >= 4; value = value[4:] {
				socket.QueuedClients = append(socket.QueuedClients, uint64(native.Uint32(value)))
			}
		case kind == unixAttributeQueues && len(value) >= 8:
			socket.Queued, socket.BacklogLimit = sample.Count(native.Uint32(value)), sample.Count(native.Uint32(value[4:]))
		}
	}
	return socket, peerInode, true
}
