package hotspot

import (
	"encoding/binary"
	"errors"
	"math/bits"
)

const (
	accessStatic = 0x8

	maxFieldTableBytes = 1 << 20
	arrayDataOffset    = 4 // of Array<u1> and Array<u2>, after the length
)

var errTruncatedFields = errors.New("truncated field table")

// Field is an instance field.
type Field struct {
	Name      string
	Signature string // such as "I" or "Ljava/lang/Runnable;"
	Class     string // the name of the declaring class

	offset uint64
}

// fieldInfo describes a field by indexes into its class's constant pool.
type fieldInfo struct{ nameIndex, signatureIndex, offset, accessFlags uint32 }

func (vm *VM) readDeclaredFields(class *Class) []Field {
	infos, err := vm.readFieldInfos(class.address)
	if err != nil {
		vm.Failf("class %s: %w", class.Name, err)
	}
	constants := vm.readWord(class.address+vm.layout.klassConstants) + vm.layout.constantPoolBytes
	readConstant := func(index uint32) string { return vm.readSymbol(vm.readWord(constants + wordBytes*uint64(index))) }
	var fields []Field
	for _, info := range infos {
		if info.accessFlags&accessStatic == 0 && vm.err == nil {
			fields = append(fields, Field{readConstant(info.nameIndex), readConstant(info.signatureIndex), class.Name, uint64(info.offset)})
		}
	}
	return fields
}

func (vm *VM) readFieldInfos(klass uint64) ([]fieldInfo, error) {
	if vm.layout.klassFieldStream != 0 {
		array := vm.readWord(klass + vm.layout.klassFieldStream)
		return parseFieldStream(vm.readBytes(array+arrayDataOffset, vm.readLength(array, maxFieldTableBytes, "a field stream")))
	}
	array := vm.readWord(klass + vm.layout.klassFieldArray)
	count := vm.readUint(klass+vm.layout.klassFieldCount, 2)
	return parseFieldArray(vm.readBytes(array+arrayDataOffset, int(count)*fieldEntryBytes)), nil
}

// fieldEntryBytes is the size of JDK 17's FieldInfo: 16-bit access flags, name, signature and
// initial value, then a 32-bit offset above two tag bits.
const fieldEntryBytes = 12

func parseFieldArray(data []byte) []fieldInfo {
	var infos []fieldInfo
	for ; len(data) >= fieldEntryBytes; data = data[fieldEntryBytes:] {
		infos = append(infos, fieldInfo{
			accessFlags:    uint32(binary.LittleEndian.Uint16(data)),
			nameIndex:      uint32(binary.LittleEndian.Uint16(data[2:])),
			signatureIndex: uint32(binary.LittleEndian.Uint16(data[4:])),
			offset:         binary.LittleEndian.Uint32(data[8:]) >> 2,
		})
	}
	return infos
}

// parseFieldStream decodes the FieldInfoStream of JDK 21 and later, without the fields that the VM
// injects, which come last.
func parseFieldStream(data []byte) ([]fieldInfo, error) {
	// Each of the flags "initialized", "generic" and "contended" adds one value to a field.
	const optionalValueFlags = 1<<0 | 1<<2 | 1<<4
	stream := unsigned5Stream{data: data}
	count := stream.readValue()
	stream.readValue() // the number of injected fields
	var infos []fieldInfo
	for ; count > 0 && stream.err == nil; count-- {
		infos = append(infos, fieldInfo{stream.readValue(), stream.readValue(), stream.readValue(), stream.readValue()})
		for range bits.OnesCount32(stream.readValue() & optionalValueFlags) {
			stream.readValue()
		}
	}
	if stream.err != nil {
		return nil, stream.err
	}
	return infos, nil
}

// unsigned5Stream decodes HotSpot's UNSIGNED5: up to five nonzero bytes, each worth 64 times the
// one before, which end with a byte below 192.
type unsigned5Stream struct {
	data []byte
	err  error
}

func (s *unsigned5Stream) readValue() uint32 {
	const maxBytes, firstContinuationByte = 5, 192
	var value uint32
	for index := range maxBytes {
		if len(s.data) == 0 || s.data[0] == 0 {
			s.err = errTruncatedFields
			return 0
		}
		current := s.data[0]
		s.data = s.data[1:]
		value += uint32(current-1) << (6 * index)
		if current < firstContinuationByte {
			break
		}
	}
	return value
}
