package elffile

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"maps"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

type testSymbol struct {
	name       string
	binding    elf.SymBind
	symbolType elf.SymType
	address    uint64 // 0 for an undefined symbol
}

var testSymbols = []testSymbol{
	{"pool.c", elf.STB_LOCAL, elf.STT_FILE, 0},
	{"once", elf.STB_LOCAL, elf.STT_OBJECT, 0x10},
	{"queue", elf.STB_LOCAL, elf.STT_OBJECT, 0x20},
	{"init", elf.STB_LOCAL, elf.STT_FUNC, 0x30},
	{"loop.c", elf.STB_LOCAL, elf.STT_FILE, 0},
	{"once", elf.STB_LOCAL, elf.STT_OBJECT, 0x40},
	{"init", elf.STB_LOCAL, elf.STT_FUNC, 0x50},
	{"init", elf.STB_GLOBAL, elf.STT_FUNC, 0x60},
	{"work_queue", elf.STB_GLOBAL, elf.STT_OBJECT, 0x70},
	{"malloc", elf.STB_GLOBAL, elf.STT_FUNC, 0},
}

var requestedNames = []string{"once", "pool.c:once", "loop.c:once", "queue", "loop.c:queue", "init", "loop.c:init", "malloc", "work"}

// buildFile returns an ELF file with testSymbols, whose names follow paddingBytes of other strings.
func buildFile(paddingBytes int) []byte {
	const headerBytes, sectionCount = 64, 3
	names := "\x00.symtab\x00" + strings.Repeat("x", paddingBytes) + "\x00pool.c\x00loop.c\x00once\x00work_queue\x00init\x00malloc\x00"
	var symbols []elf.Sym64
	for _, symbol := range testSymbols {
		symbols = append(symbols, elf.Sym64{
			Name: uint32(strings.Index(names, symbol.name+"\x00")), Info: elf.ST_INFO(symbol.binding, symbol.symbolType),
			Shndx: uint16(min(symbol.address, 1)), Value: symbol.address, Size: 4,
		})
	}
	header := elf.Header64{Shoff: headerBytes, Shnum: sectionCount, Shstrndx: 2}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x01")
	symbolsOffset, symbolsBytes := uint64(headerBytes*(1+sectionCount)), uint64(binary.Size(symbols))
	content, _ := binary.Append(nil, binary.LittleEndian, header)
	content, _ = binary.Append(content, binary.LittleEndian, []elf.Section64{
		{},
		{Name: 1, Type: uint32(elf.SHT_SYMTAB), Off: symbolsOffset, Size: symbolsBytes, Link: 2},
		{Type: uint32(elf.SHT_STRTAB), Off: symbolsOffset + symbolsBytes, Size: uint64(len(names))},
	})
	content, _ = binary.Append(content, binary.LittleEndian, symbols)
	return append(content, names...)
}

func TestFindsSymbolsAcrossChunkBoundary(t *testing.T) {
	expected := map[string]Symbol{
		"pool.c:once": {0x10, 4}, "loop.c:once": {0x40, 4}, "queue": {0x20, 4}, "init": {0x60, 4}, "loop.c:init": {0x50, 4},
	}
	rapid.Check(t, func(t *rapid.T) {
		file, err := Parse(bytes.NewReader(buildFile(chunkBytes - rapid.IntRange(0, 64).Draw(t, "distance"))))
		if err != nil {
			t.Fatal(err)
		}
		if section, _ := file.FindSection(".symtab"); section.Link != 2 {
			t.Errorf(".symtab is %+v", section)
		}
		if symbols, err := file.FindSymbols(requestedNames...); !maps.Equal(symbols, expected) {
			t.Errorf("symbols are %v (%v), expected %v", symbols, err, expected)
		}
	})
}

func TestRefusesOversizedSymbolTable(t *testing.T) {
	file, err := Parse(bytes.NewReader(buildFile(0)))
	if err != nil {
		t.Fatal(err)
	}
	file.sections[1].Size = maxTableBytes + 1
	if _, err := file.FindSymbols("init"); err == nil || !strings.Contains(err.Error(), "the limit is") {
		t.Errorf("FindSymbols returned %v, expected an error that states the limit", err)
	}
}

func FuzzFindSymbols(f *testing.F) {
	f.Add(buildFile(0))
	f.Fuzz(func(t *testing.T, content []byte) {
		file, err := Parse(bytes.NewReader(content))
		if err != nil {
			return
		}
		file.FindSection(".symtab")
		symbols, _ := file.FindSymbols(requestedNames...)
		for name := range symbols {
			if !bytes.Contains(content, []byte(name[strings.IndexByte(name, ':')+1:])) {
				t.Errorf("found %q, which the file does not contain", name)
			}
		}
	})
}
