//go:build !linux

package wire

import (
	"net"
	"strconv"
)

// Dial connects to the socket of a process that has the same temporary directory as this one.
func Dial(pid int) (net.Conn, error) {
	for _, path := range listSocketsInTempDir(strconv.Itoa(pid)) {
		if connection, err := net.Dial("unix", path); err == nil {
			return connection, nil
		}
	}
	return nil, ErrNoSocket
}
