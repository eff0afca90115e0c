package decode

import "strconv"

const maxNameCount = 4096

// ObjectNames gives each object a stable name that does not disclose its address.
type ObjectNames struct {
	byAddress   map[uint64]string
	lastOrdinal int
}

// GetName returns the name of the object at address. For a new object it is the result of describe
// and an ordinal, such as "threading.Lock #2".
func (n *ObjectNames) GetName(address uint64, describe func() string) string {
	if name, ok := n.byAddress[address]; ok {
		return name
	}
	if n.byAddress == nil || len(n.byAddress) == maxNameCount {
		n.byAddress = map[uint64]string{}
	}
	n.lastOrdinal++
	n.byAddress[address] = describe() + " #" + strconv.Itoa(n.lastOrdinal)
	return n.byAddress[address]
}
