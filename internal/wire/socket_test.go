package wire

import (
	"net"
	"os"
	"syscall"
	"testing"
)

func TestConnectionRefusedIsRecognizedOnEverySystem(t *testing.T) {
	for errno, expected := range map[syscall.Errno]bool{syscall.ECONNREFUSED: true, 10061: true, syscall.EACCES: false, 10013: false} {
		err := &net.OpError{Op: "dial", Net: "unix", Err: os.NewSyscallError("connect", errno)}
		if isConnectionRefused(err) != expected {
			t.Errorf("isConnectionRefused is %v for errno %d, expected %v", !expected, errno, expected)
		}
	}
}
