package golang

import (
	"bytes"
	"errors"
	"sort"

	"github.com/tpviz/tpviz/internal/probe"
	"github.com/tpviz/tpviz/internal/probe/decode"
	"github.com/tpviz/tpviz/internal/sys/elffile"
)

const (
	functionTableMagic = 0xfffffff1 // since Go 1.20
	functionEntryBytes = 8          // runtime.functab: the offsets of the code and of its runtime._func
	functionNameField  = 4          // runtime._func.nameOff
	maxFunctionCount   = 1 << 24
	maxNameBytes       = 160

	// The linker puts package runtime, with about 2,000 functions, before all that import it.
	runtimeFunctionCount = 4096
	runtimeNameBytes     = 256 << 10
)

// module is the executable's runtime.moduledata, whose function table survives stripping.
type module struct {
	names, nameBytes       uint64
	functions              uint64
	entries, functionCount uint64
	text, bss, endBSS      uint64
}

// findModule scans for runtime.firstmoduledata. It starts with a pointer to the function table's
// header and one to the names, which follow that header.
func findModule(reader *decode.Reader, file *elffile.File, bias uint64, layout *layout) (module, error) {
	const chunkBytes, maxSectionBytes, maxHeaderBytes, maxReadCount = 16 << 10, 256 << 20, 128, 1 << 16
	section, found := file.FindSection(".go.module")
	if !found {
		section, _ = file.FindSection(".noptrdata") // before Go 1.26
	}
	size := min(section.Size, maxSectionBytes)
	for offset := uint64(0); offset < size && reader.Err == nil && reader.ReadCount < maxReadCount; offset += chunkBytes {
		start := section.Addr + bias + offset
		words := reader.ReadRecord(start, min(chunkBytes+decode.WordBytes, size-offset)).ListWords()
		for index := range len(words) - 1 {
			header, names := words[index], words[index+1]
			if names <= header || names-header > maxHeaderBytes {
				continue
			}
			if reader.ReadRecords([]uint64{header}, 0, 4)[0].GetUint32(0) == functionTableMagic {
				return readModule(reader, start+uint64(index)*decode.WordBytes, layout)
			}
		}
	}
	if reader.Err != nil {
		return module{}, reader.Err
	}
	return module{}, errors.New("the executable has no function table of Go 1.20 or later")
}

func readModule(reader *decode.Reader, address uint64, layout *layout) (module, error) {
	record := reader.ReadRecord(address, layout.ModuleEndBSS+decode.WordBytes)
	entryCount := min(record.GetWord(layout.ModuleFuncTable+decode.WordBytes), maxFunctionCount)
	return module{
		names:         record.GetWord(layout.ModuleFuncNames),
		nameBytes:     record.GetWord(layout.ModuleFuncNames + decode.WordBytes),
		functions:     record.GetWord(layout.ModuleFuncs),
		entries:       record.GetWord(layout.ModuleFuncTable),
		functionCount: max(entryCount, 1) - 1, // the last entry marks the end of the code
		text:          record.GetWord(layout.ModuleText),
		bss:           record.GetWord(layout.ModuleBSS),
		endBSS:        record.GetWord(layout.ModuleEndBSS),
	}, reader.Err
}

// findRuntimeFunctions returns the code of each of names that package runtime has.
func (m module) findRuntimeFunctions(reader *decode.Reader, names []string) map[string]probe.Symbol {
	count := min(m.functionCount, runtimeFunctionCount)
	entries := reader.ReadRecord(m.entries, (count+1)*functionEntryBytes)
	nameTable := reader.ReadRecord(m.names, min(m.nameBytes, runtimeNameBytes))
	nameAt := map[uint32]string{}
	for _, name := range names {
		if index := bytes.Index(nameTable, []byte("\x00"+name+"\x00")); index >= 0 {
			nameAt[uint32(index+1)] = name
		}
	}
	descriptors := make([]uint64, count)
	for index := range count {
		descriptors[index] = m.functions + uint64(entries.GetUint32(index*functionEntryBytes+4))
	}
	functions := map[string]probe.Symbol{}
	for index, field := range reader.ReadRecords(descriptors, functionNameField, 4) {
		name, isRequested := nameAt[field.GetUint32(0)]
		// An ABI wrapper has the name of the function that precedes it.
		if _, isDuplicate := functions[name]; isRequested && !isDuplicate {
			offset := uint64(index) * functionEntryBytes
			start, end := entries.GetUint32(offset), entries.GetUint32(offset+functionEntryBytes)
			functions[name] = probe.Symbol{Address: m.text + uint64(start), Size: uint64(end - start)}
		}
	}
	return functions
}

// findFunctionName returns the name of the function that contains pc, or "".
func (m module) findFunctionName(reader *decode.Reader, pc uint64) string {
	next := uint64(sort.Search(int(m.functionCount+1), func(index int) bool {
		return m.text+uint64(reader.ReadUint32(m.entries+uint64(index)*functionEntryBytes)) > pc
	}))
	if next == 0 || next > m.functionCount {
		return ""
	}
	descriptor := m.functions + uint64(reader.ReadUint32(m.entries+(next-1)*functionEntryBytes+4))
	nameOffset := uint64(reader.ReadUint32(descriptor + functionNameField))
	if nameOffset >= m.nameBytes {
		return ""
	}
	return reader.ReadString(m.names+nameOffset, maxNameBytes)
}
