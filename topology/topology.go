// Package topology describes a machine's CPUs as plain data.
package topology

// None marks a group that a CPU is not known to be in.
const None = -1

// Topology is one machine.
type Topology struct {
	Model   string  `cbor:"Model"`
	CPUs    []CPU   `cbor:"CPUs"` // online only, ordered by ID
	Offline []int   `cbor:"Offline"`
	Caches  []Cache `cbor:"Caches"` // ordered by level, then by first CPU
}

// CPU is one logical CPU. CPUs in the same group carry the same number.
type CPU struct {
	ID       int      `cbor:"ID"`      // the operating system's number
	Core     int      `cbor:"Core"`    // counted from 0 across the machine
	Package  int      `cbor:"Package"` // counted from 0
	Node     int      `cbor:"Node"`    // the operating system's NUMA node, or None
	Kind     CoreKind `cbor:"Kind"`
	Capacity int      `cbor:"Capacity"` // speed, where the fastest core is 1024; 0 if unknown
	Allowed  bool     `cbor:"Allowed"`  // whether the process may run here
}

// CoreKind distinguishes the cores of a hybrid machine. It is empty where all are alike.
type CoreKind string

// The kinds of core on a hybrid machine.
const (
	Performance CoreKind = "performance"
	Balanced    CoreKind = "balanced"
	Efficiency  CoreKind = "efficiency"
)

// Cache is one physical cache. A value of 0 is unknown.
type Cache struct {
	Level     int       `cbor:"Level"`
	Type      CacheType `cbor:"Type"`
	Bytes     int64     `cbor:"Bytes"`
	LineBytes int       `cbor:"LineBytes"`
	Ways      int       `cbor:"Ways"`
	CPUs      []int     `cbor:"CPUs"`
}

// CacheType says what a cache holds.
type CacheType string

// What a cache can hold.
const (
	Data        CacheType = "data"
	Instruction CacheType = "instruction"
	Unified     CacheType = "unified"
)

// Allowed returns the IDs of the CPUs that the process may use.
func (t *Topology) Allowed() []int {
	var ids []int
	for _, cpu := range t.CPUs {
		if cpu.Allowed {
			ids = append(ids, cpu.ID)
		}
	}
	return ids
}
