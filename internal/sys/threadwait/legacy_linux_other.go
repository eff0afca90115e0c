//go:build linux && !amd64

package threadwait

var legacySyscalls map[int]int
