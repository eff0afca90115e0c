package hotspot

import (
	"strings"
	"unicode/utf16"
)

const (
	// firstReadBytes covers most objects whole, so that one read gives both class and fields.
	firstReadBytes   = 128
	arrayHeaderBytes = 24 // at most

	maxStringBytes = 2048
)

// Object is a copy of a Java object, or null. It is valid inside the ReadHeap that read it. Naming
// a field that it lacks, or a field of null, is an error.
type Object struct {
	Address uint64
	Class   *Class

	vm   *VM
	data []byte
}

// ReadObject reads the object at address, which is 0 for null.
func (vm *VM) ReadObject(address uint64) Object {
	return vm.readObject(address, min(firstReadBytes, countBytesToPageEnd(address)))
}

func (vm *VM) readObject(address uint64, expectedBytes int) Object {
	if address == 0 {
		return Object{vm: vm}
	}
	if address%wordBytes != 0 || address < vm.heap.start || address >= vm.heap.end {
		vm.Failf("reference %#x is outside the heap", address)
	}
	data := vm.findPrefetched(address)
	if data == nil {
		data = vm.readBytes(address, max(expectedBytes, arrayHeaderBytes))
	}
	klass, _ := vm.decodeHeader(data)
	class := vm.loadClass(klass, 0)
	if vm.err != nil {
		return Object{vm: vm}
	}
	// The lowest bit is a hint to the allocator. All fields come from one read, so that they agree.
	size := max(int(class.layoutHelper&^1), arrayHeaderBytes)
	if size > len(data) {
		data = vm.readBytes(address, size)
	}
	return Object{Address: address, Class: class, vm: vm, data: data[:size]}
}

// IsNull reports whether o is null.
func (o Object) IsNull() bool { return o.Class == nil }

// GetReference returns a Reference to o.
func (o Object) GetReference() Reference { return Reference{o.Address, o.vm.heap.epoch, len(o.data)} }

// ListFields returns the instance fields, with inherited ones first.
func (o Object) ListFields() []Field { return o.Class.loadFields(o.vm) }

// HasField reports whether o has the named instance field.
func (o Object) HasField(name string) bool {
	_, ok := o.Class.findField(o.vm, name)
	return ok
}

// GetField returns the named instance field.
func (o Object) GetField(name string) Field {
	field, ok := o.Class.findField(o.vm, name)
	switch {
	case o.IsNull():
		o.vm.Failf("field %s of a null reference", name)
	case !ok:
		o.vm.Failf("class %s has no field %s", o.Class.Name, name)
	}
	return field
}

// GetInt returns the value of a boolean, byte, int or long field.
func (o Object) GetInt(name string) int64 {
	field := o.GetField(name)
	switch field.Signature {
	case "Z", "B":
		return int64(int8(o.vm.extractUint(o.data, field.offset, 1)))
	case "I":
		return int64(int32(o.vm.extractUint(o.data, field.offset, 4)))
	case "J":
		return int64(o.vm.extractUint(o.data, field.offset, 8))
	}
	o.vm.Failf("field %s has type %q, expected an integer", name, field.Signature)
	return 0
}

// IsReference reports whether the field holds an object or an array.
func (f Field) IsReference() bool {
	return strings.HasPrefix(f.Signature, "L") || strings.HasPrefix(f.Signature, "[")
}

// DecodeAddress returns the address of the object in field, which is 0 for null.
func (o Object) DecodeAddress(field Field) uint64 {
	if !field.IsReference() {
		o.vm.Failf("field %s has type %q, expected a reference", field.Name, field.Signature)
		return 0
	}
	return o.vm.decodeOop(o.vm.extractUint(o.data, field.offset, o.vm.getOopBytes()))
}

// GetAddress is DecodeAddress for the named field.
func (o Object) GetAddress(name string) uint64 { return o.DecodeAddress(o.GetField(name)) }

// ReadPath follows the named reference fields in turn.
func (o Object) ReadPath(names ...string) Object {
	for _, name := range names {
		o = o.vm.ReadObject(o.GetAddress(name))
	}
	return o
}

// GetLength returns the length of an array.
func (o Object) GetLength() int64 {
	if o.IsNull() || o.Class.layoutHelper >= 0 {
		o.vm.Failf("object at %#x is not an array", o.Address)
		return 0
	}
	_, lengthOffset := o.vm.decodeHeader(o.data)
	return int64(o.vm.extractUint(o.data, lengthOffset, 4))
}

// readElements returns up to maxCount elements of an array whose elements have elementBytes each.
func (o Object) readElements(elementBytes, maxCount int) []byte {
	count := min(o.GetLength(), int64(max(maxCount, 0)))
	// An array's layout helper has the header size in byte 2, and log2 of the element size in byte 0.
	if o.vm.HasFailed() || 1<<uint8(o.Class.layoutHelper) != elementBytes {
		o.vm.Failf("object at %#x is not an array of %d-byte elements", o.Address, elementBytes)
		return nil
	}
	return o.vm.readBytes(o.Address+uint64(uint8(o.Class.layoutHelper>>16)), int(count)*elementBytes)
}

// ReadAddresses returns the first maxCount elements of an array of references, or all of a shorter one.
func (o Object) ReadAddresses(maxCount int) []uint64 {
	size := o.vm.getOopBytes()
	data := o.readElements(size, maxCount)
	addresses := make([]uint64, len(data)/size)
	for index := range addresses {
		addresses[index] = o.vm.decodeOop(decodeUint(data[index*size:][:size]))
	}
	return addresses
}

// ReadString returns the first 2,048 bytes of a java.lang.String, as UTF-8.
func (o Object) ReadString() string {
	const coderLatin1 = 0
	unitBytes := 2
	if o.GetInt("coder") == coderLatin1 {
		unitBytes = 1
	}
	data := o.ReadPath("value").readElements(1, maxStringBytes)
	units := make([]uint16, len(data)/unitBytes)
	for index := range units {
		units[index] = uint16(decodeUint(data[index*unitBytes:][:unitBytes]))
	}
	return string(utf16.Decode(units))
}
