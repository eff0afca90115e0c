//go:build !unix

package pool

// newReadableCheck returns the test for syscall.RawConn.Read, which asks again once there is data.
func newReadableCheck() func(fd uintptr) bool {
	asked := 0
	return func(uintptr) bool {
		asked++
		return asked > 1
	}
}
