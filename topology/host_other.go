//go:build !linux && !windows && !darwin

package topology

import "runtime"

func readHost() (*Topology, error) { return newFlatTopology(runtime.NumCPU(), 0), nil }
