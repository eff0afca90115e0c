package hotspot

import "strings"

const (
	maxClassDepth    = 64
	maxClassCount    = 16_384 // cached at one time
	maxInstanceBytes = 64 << 10
)

// Class is a loaded Java class. The methods of a nil Class, which null has, return zero values.
type Class struct {
	Name string // such as "java/lang/Thread"

	address, nameSymbol uint64
	super               *Class
	layoutHelper        int32 // an instance's size if positive; describes an array if negative
	verifiedEpoch       Epoch

	fields       []Field // with inherited ones first; loaded on first use
	fieldsByName map[string]Field
}

// Is reports whether c is the named class or extends it.
func (c *Class) Is(name string) bool {
	for ; c != nil; c = c.super {
		if c.Name == name {
			return true
		}
	}
	return false
}

// GetSimpleName returns the name without its package.
func (c *Class) GetSimpleName() string {
	if c == nil {
		return ""
	}
	return c.Name[strings.LastIndexByte(c.Name, '/')+1:]
}

// loadClass returns the class whose Klass is at address. depth counts the subclasses being loaded.
func (vm *VM) loadClass(address uint64, depth int) *Class {
	cached := vm.classes[address]
	if cached != nil && cached.verifiedEpoch == vm.heap.epoch {
		return cached
	}
	// A collection can unload a class, and another one can then take its address.
	nameSymbol := vm.readWord(address + vm.layout.klassName)
	layoutHelper := int32(vm.readUint(address+vm.layout.klassLayoutHelper, 4))
	if cached != nil && cached.nameSymbol == nameSymbol && cached.layoutHelper == layoutHelper {
		cached.verifiedEpoch = vm.heap.epoch
		return cached
	}
	class := &Class{Name: vm.readSymbol(nameSymbol), address: address, nameSymbol: nameSymbol, layoutHelper: layoutHelper, verifiedEpoch: vm.heap.epoch}
	isArray := strings.HasPrefix(class.Name, "[")
	if class.Name == "" || isArray != (layoutHelper < 0) || layoutHelper > maxInstanceBytes || depth > maxClassDepth {
		vm.Failf("no valid class at %#x", address)
	}
	superAddress := vm.readWord(address + vm.layout.klassSuper)
	if superAddress != 0 && !isArray {
		class.super = vm.loadClass(superAddress, depth+1)
	}
	if vm.err != nil {
		return nil
	}
	if len(vm.classes) >= maxClassCount {
		clear(vm.classes)
	}
	vm.classes[address] = class
	return class
}

func (vm *VM) readSymbol(address uint64) string {
	length := vm.readUint(address+vm.layout.symbolLength, 2)
	return string(vm.readBytes(address+vm.layout.symbolBody, int(length)))
}

// loadFields returns the instance fields of c and its superclasses.
func (c *Class) loadFields(vm *VM) []Field {
	if c == nil || c.layoutHelper < 0 {
		return nil
	}
	if c.fieldsByName != nil {
		return c.fields
	}
	fields := append([]Field(nil), c.super.loadFields(vm)...)
	fields = append(fields, vm.readDeclaredFields(c)...)
	if vm.err != nil {
		return nil
	}
	c.fields, c.fieldsByName = fields, make(map[string]Field, len(fields))
	for _, field := range fields {
		// Decoders name the fields of library classes, which an application's subclass can hide.
		if _, isInherited := c.fieldsByName[field.Name]; !isInherited {
			c.fieldsByName[field.Name] = field
		}
	}
	return fields
}

func (c *Class) findField(vm *VM, name string) (Field, bool) {
	if len(c.loadFields(vm)) == 0 {
		return Field{}, false
	}
	field, ok := c.fieldsByName[name]
	return field, ok
}
