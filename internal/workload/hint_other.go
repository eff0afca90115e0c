//go:build !amd64 && !arm64

package workload

// SpinHint does nothing on this architecture.
func SpinHint() {}
