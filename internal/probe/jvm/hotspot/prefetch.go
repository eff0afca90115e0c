package hotspot

import "github.com/tpviz/tpviz/internal/probe"

// prefetchCache holds objects that were read in one batch, during one epoch.
type prefetchCache struct {
	reads   []probe.Read
	buffer  []byte
	objects map[uint64][]byte // by address
	epoch   Epoch
}

// Prefetch reads the objects that have not moved in one system call. Until the next Prefetch, reading
// one of them returns that copy. A failure only leaves them to be read one by one.
func (vm *VM) Prefetch(references []Reference) {
	cache := &vm.prefetched
	clear(cache.objects)
	cache.reads, cache.buffer, cache.epoch = cache.reads[:0], cache.buffer[:0], vm.heap.epoch
	for _, reference := range references {
		if vm.GetAddress(reference) != 0 {
			start := len(cache.buffer)
			cache.buffer = append(cache.buffer, make([]byte, reference.size)...)
			cache.reads = append(cache.reads, probe.Read{Address: reference.address, Buffer: cache.buffer[start:]})
		}
	}
	if len(cache.reads) == 0 {
		return
	}
	if err := vm.memory.ReadBatch(cache.reads); err != nil {
		return
	}
	// A collection during the batch ends cache.epoch, which invalidates the copies.
	if err := vm.RefreshEpoch(); err != nil {
		return
	}
	for _, read := range cache.reads {
		if !read.Failed {
			cache.objects[read.Address] = read.Buffer
		}
	}
}

// findPrefetched returns nil for an object that must be read.
func (vm *VM) findPrefetched(address uint64) []byte {
	if vm.prefetched.epoch != vm.heap.epoch {
		return nil
	}
	return vm.prefetched.objects[address]
}
