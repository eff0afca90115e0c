// Package e2e tests and benchmarks the built tpviz binary, through pipes and pseudo-terminals.
package e2e
