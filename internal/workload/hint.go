//go:build amd64 || arm64

package workload

// SpinHint executes the CPU's spin-wait instruction, which yields execution units to the SMT sibling.
func SpinHint()
