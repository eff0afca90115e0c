package jvm

import (
	"slices"
	"strings"

	"github.com/tpviz/tpviz/internal/probe/jvm/hotspot"
)

// maxSearchedObjects bounds the search for a worker, which runs once for a thread that has none.
const maxSearchedObjects = 64

// wrapperSignatures are the types from the JDK that a wrapper can declare for its task.
var wrapperSignatures = []string{"Ljava/lang/Runnable;", "Ljava/util/concurrent/Callable;", "Ljava/lang/Object;"}

// findWorker returns the object that makes a java.lang.Thread a worker of an executor, or null and
// nil. A thread factory can wrap that object in lambdas or keep it in a subclass of Thread, so this
// is a breadth-first search.
func (p *jvmProbe) findWorker(thread hotspot.Object) (hotspot.Object, executor) {
	var addresses []uint64
	addAddress := func(address uint64) {
		if address != 0 && len(addresses) < maxSearchedObjects && !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	addAddress(thread.Address)
	addAddress(readTaskAddress(thread))
	for index := 0; index < len(addresses); index++ {
		object := thread
		if index > 0 {
			object = p.vm.ReadObject(addresses[index])
		}
		for _, kind := range executors {
			if kind.isWorker(object, thread) {
				return object, kind
			}
		}
		// These lead to the workers of other threads.
		if index > 0 && object.Class.Is(threadClass) || object.Class.Is(jettyPoolClass) {
			continue
		}
		for _, field := range object.ListFields() {
			if canHoldWorker(field) {
				addAddress(object.DecodeAddress(field))
			}
		}
	}
	return p.vm.ReadObject(0), nil
}

func readTaskAddress(thread hotspot.Object) uint64 {
	holder := readFieldHolder(thread)
	if holder.Address == thread.Address {
		return thread.GetAddress("target")
	}
	return holder.GetAddress("task")
}

func canHoldWorker(field hotspot.Field) bool {
	isApplicationType := strings.HasPrefix(field.Signature, "L") &&
		!strings.HasPrefix(field.Signature, "Ljava/") && !strings.HasPrefix(field.Signature, "Ljdk/") && !strings.HasPrefix(field.Signature, "Lsun/")
	return field.Class != threadClass && (isApplicationType || slices.Contains(wrapperSignatures, field.Signature))
}
