package elffile

import (
	"bufio"
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

const (
	maxTableBytes = 256 << 20 // Node's symbol and string tables total 20 MiB
	maxMatchCount = 1 << 16   // occurrences of the requested names in a string table
	chunkBytes    = 128 << 10
)

// Symbol is a link-time address and a size.
type Symbol struct{ Address, Size uint64 }

// FindSymbols returns each of names that .dynsym or .symtab defines. "file.c:name" selects a static
// symbol of that source file. A name that has several static definitions and no global one is omitted.
func (f *File) FindSymbols(names ...string) (map[string]Symbol, error) {
	symbols := map[string]Symbol{}
	for _, tableType := range []elf.SectionType{elf.SHT_DYNSYM, elf.SHT_SYMTAB} {
		index := slices.IndexFunc(f.sections, func(section elf.Section64) bool { return elf.SectionType(section.Type) == tableType })
		missing := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
			_, found := symbols[name]
			return found
		})
		if index < 0 || len(missing) == 0 {
			continue
		}
		if err := f.scanSymbolTable(f.sections[index], missing, symbols); err != nil {
			return nil, fmt.Errorf("read the %v table: %w", tableType, err)
		}
	}
	return symbols, nil
}

// scanSymbolTable adds the definitions of names in table to symbols.
func (f *File) scanSymbolTable(table elf.Section64, names []string, symbols map[string]Symbol) error {
	if uint64(table.Link) >= uint64(len(f.sections)) {
		return fmt.Errorf("string table index %d is out of range", table.Link)
	}
	stringTable := f.sections[table.Link]
	if size := max(table.Size, stringTable.Size); size > maxTableBytes {
		return fmt.Errorf("table has %d bytes, and the limit is %d", size, maxTableBytes)
	}
	nameAt, err := findStrings(f.OpenSection(stringTable), strings.Split(strings.Join(names, ":"), ":"))
	if len(nameAt) == 0 {
		return err
	}
	reader := bufio.NewReaderSize(f.OpenSection(table), chunkBytes)
	staticCount := map[string]int{}
	sourceFile := ""
	entry := make([]byte, elf.Sym64Size)
	for range table.Size / elf.Sym64Size {
		if _, err := io.ReadFull(reader, entry); err != nil {
			return err
		}
		name, info := nameAt[binary.LittleEndian.Uint32(entry)], entry[4]
		if elf.ST_TYPE(info) == elf.STT_FILE {
			sourceFile = name
			continue
		}
		if name == "" || elf.SectionIndex(binary.LittleEndian.Uint16(entry[6:])) == elf.SHN_UNDEF {
			continue
		}
		isStatic := elf.ST_BIND(info) == elf.STB_LOCAL
		for _, key := range []string{name, sourceFile + ":" + name} {
			if !slices.Contains(names, key) || (key != name && !isStatic) {
				continue
			}
			symbols[key] = Symbol{Address: binary.LittleEndian.Uint64(entry[8:]), Size: binary.LittleEndian.Uint64(entry[16:])}
			// Static symbols precede global ones, so a global definition is stored last.
			if isStatic {
				staticCount[key]++
			}
			if isStatic && staticCount[key] > 1 {
				delete(symbols, key)
			}
		}
	}
	return nil
}

// findStrings maps each offset in a string table at which one of names starts to that name. A
// linker can store a name as the suffix of another.
func findStrings(table *io.SectionReader, names []string) (map[uint32]string, error) {
	overlap := len(slices.MaxFunc(names, func(a, b string) int { return len(a) - len(b) }))
	buffer := make([]byte, chunkBytes+overlap)
	nameAt := map[uint32]string{}
	for offset := int64(0); offset < table.Size(); offset += chunkBytes {
		length, err := table.ReadAt(buffer, offset)
		if err != nil && (length == 0 || !errors.Is(err, io.EOF)) {
			return nil, err
		}
		for end := 0; end < length; end++ {
			stringLength := bytes.IndexByte(buffer[end:length], 0)
			if stringLength < 0 {
				break
			}
			end += stringLength
			for _, name := range names {
				if len(name) > stringLength {
					continue
				}
				if start := end - len(name); string(buffer[start:end]) == name {
					nameAt[uint32(offset)+uint32(start)] = name
				}
			}
		}
		if len(nameAt) > maxMatchCount {
			return nil, fmt.Errorf("string table repeats the requested names more than %d times", maxMatchCount)
		}
	}
	return nameAt, nil
}
