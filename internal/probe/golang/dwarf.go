package golang

import (
	"compress/zlib"
	"debug/dwarf"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"

	"github.com/tpviz/tpviz/internal/sys/elffile"
)

const (
	maxDWARFBytes = 256 << 20 // all sections, uncompressed
	// maxLayoutValue bounds every read whose size comes from a layout. The largest is about 7 KiB.
	maxLayoutValue = 32 << 10
)

var errNoDWARF = errors.New("the executable has no DWARF (built with -w or -s)")

// readDWARFLayout derives the layout from the executable's debug information.
func readDWARFLayout(file *elffile.File) (result layout, err error) {
	// debug/dwarf is not hardened against hostile input.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("malformed DWARF: %v", cause)
		}
	}()
	data, err := loadDWARF(file)
	if err != nil {
		return layout{}, err
	}
	index, err := indexDWARF(data)
	if err != nil {
		return layout{}, err
	}
	for field, value := range reflect.ValueOf(&result).Elem().Fields() {
		names := field.Tag.Get("dwarf")
		number, found := index.findValue(names)
		if !found || number < 0 || number > maxLayoutValue {
			return layout{}, fmt.Errorf("DWARF has no valid runtime.%s", names)
		}
		value.SetUint(uint64(number))
	}
	return result, nil
}

func loadDWARF(file *elffile.File) (*dwarf.Data, error) {
	if _, found := file.FindSection(".debug_info"); !found {
		return nil, errNoDWARF
	}
	contents := map[string][]byte{}
	remainingBytes := int64(maxDWARFBytes)
	version5Names := []string{".debug_addr", ".debug_line_str", ".debug_str_offsets", ".debug_rnglists"}
	for _, name := range append([]string{".debug_abbrev", ".debug_info", ".debug_str"}, version5Names...) {
		content, err := readSection(file, name, remainingBytes)
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", name, err)
		}
		contents[name] = content
		remainingBytes -= int64(len(content))
	}
	data, err := dwarf.New(contents[".debug_abbrev"], nil, nil, contents[".debug_info"], nil, nil, nil, contents[".debug_str"])
	if err != nil {
		return nil, err
	}
	for _, name := range version5Names {
		err = errors.Join(err, data.AddSection(name, contents[name]))
	}
	return data, err
}

// readSection returns nil for an absent section.
func readSection(file *elffile.File, name string, maxBytes int64) ([]byte, error) {
	section, found := file.FindSection(name)
	if !found {
		return nil, nil
	}
	var reader io.Reader = file.OpenSection(section)
	if elf.SectionFlag(section.Flags)&elf.SHF_COMPRESSED != 0 {
		const compressionHeaderBytes = 24
		section.Off += compressionHeaderBytes
		decompressor, err := zlib.NewReader(file.OpenSection(section))
		if err != nil {
			return nil, err
		}
		reader = decompressor
	}
	content, err := io.ReadAll(io.LimitReader(reader, maxBytes+1))
	if int64(len(content)) > maxBytes {
		return nil, fmt.Errorf("DWARF exceeds the limit of %d bytes", maxDWARFBytes)
	}
	return content, err
}

// dwarfIndex has the structures and constants of package runtime by unqualified name.
type dwarfIndex struct {
	data    *dwarf.Data
	offsets map[string]dwarf.Offset
}

func indexDWARF(data *dwarf.Data) (dwarfIndex, error) {
	const maxIndexSize = 1 << 16
	index := dwarfIndex{data: data, offsets: map[string]dwarf.Offset{}}
	reader := data.Reader()
	for {
		entry, err := reader.Next()
		if entry == nil || len(index.offsets) == maxIndexSize {
			return index, err
		}
		if entry.Tag != dwarf.TagStructType && entry.Tag != dwarf.TagConstant {
			continue
		}
		qualified, _ := entry.Val(dwarf.AttrName).(string)
		if name, ok := strings.CutPrefix(qualified, "runtime."); ok {
			index.offsets[name] = entry.Offset
		}
	}
}

// findValue evaluates a tag of layout.
func (d dwarfIndex) findValue(names string) (int64, bool) {
	for name := range strings.SplitSeq(names, "|") {
		if name == "" {
			return 0, true
		}
		path := strings.Split(name, ".")
		offset, found := d.offsets[path[0]]
		if !found {
			continue
		}
		if value, found := d.evaluatePath(offset, path[1:]); found {
			return value, true
		}
	}
	return 0, false
}

// evaluatePath returns the offset of a path of fields in the structure at offset. For an empty
// path it returns the size of the structure or the value of the constant.
func (d dwarfIndex) evaluatePath(offset dwarf.Offset, fields []string) (int64, bool) {
	reader := d.data.Reader()
	reader.Seek(offset)
	entry, _ := reader.Next()
	// A named type is a typedef of its structure.
	if entry != nil && entry.Tag == dwarf.TagTypedef {
		underlying, _ := entry.Val(dwarf.AttrType).(dwarf.Offset)
		reader.Seek(underlying)
		entry, _ = reader.Next()
	}
	if entry == nil {
		return 0, false
	}
	if len(fields) == 0 {
		attribute := dwarf.AttrByteSize
		if entry.Tag == dwarf.TagConstant {
			attribute = dwarf.AttrConstValue
		}
		value, ok := entry.Val(attribute).(int64)
		return value, ok
	}
	for member, _ := reader.Next(); member != nil && member.Tag == dwarf.TagMember; member, _ = reader.Next() {
		if member.Val(dwarf.AttrName) != fields[0] {
			continue
		}
		location, ok := member.Val(dwarf.AttrDataMemberLoc).(int64)
		if !ok || len(fields) == 1 {
			return location, ok
		}
		memberType, _ := member.Val(dwarf.AttrType).(dwarf.Offset)
		inner, ok := d.evaluatePath(memberType, fields[1:])
		return location + inner, ok
	}
	return 0, false
}
