// Package elffile reads the headers and symbols of an untrusted 64-bit little-endian ELF file in
// bounded memory. debug/elf loads whole symbol tables and is not hardened against hostile input.
package elffile

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// Limits on a file's headers. A linked file has about 40 sections.
const (
	maxSectionCount     = 4096
	maxSegmentCount     = 256
	maxSectionNameBytes = 1 << 20
)

// File is a parsed ELF file.
type File struct {
	Machine  elf.Machine
	Segments []elf.Prog64

	reader       io.ReaderAt
	sections     []elf.Section64
	sectionNames []byte
}

// Parse reads the headers from reader, which must stay open while the File is used.
func Parse(reader io.ReaderAt) (*File, error) {
	headers, err := readTable[elf.Header64](reader, 0, 1)
	if err != nil {
		return nil, fmt.Errorf("read the ELF header: %w", err)
	}
	header := headers[0]
	if !bytes.HasPrefix(header.Ident[:], append([]byte(elf.ELFMAG), byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB))) {
		return nil, errors.New("not a 64-bit little-endian ELF file")
	}
	if header.Phnum > maxSegmentCount || header.Shnum > maxSectionCount {
		return nil, fmt.Errorf("ELF file has %d segments and %d sections, and the limits are %d and %d",
			header.Phnum, header.Shnum, maxSegmentCount, maxSectionCount)
	}
	file := &File{Machine: elf.Machine(header.Machine), reader: reader}
	file.Segments, err = readTable[elf.Prog64](reader, header.Phoff, header.Phnum)
	if err != nil {
		return nil, fmt.Errorf("read the ELF program headers: %w", err)
	}
	file.sections, err = readTable[elf.Section64](reader, header.Shoff, header.Shnum)
	if err != nil {
		return nil, fmt.Errorf("read the ELF section headers: %w", err)
	}
	if header.Shstrndx < header.Shnum {
		file.sectionNames, err = io.ReadAll(io.LimitReader(file.OpenSection(file.sections[header.Shstrndx]), maxSectionNameBytes))
		if err != nil {
			return nil, fmt.Errorf("read the ELF section names: %w", err)
		}
	}
	return file, nil
}

func readTable[Entry elf.Header64 | elf.Prog64 | elf.Section64](reader io.ReaderAt, offset uint64, count uint16) ([]Entry, error) {
	entries := make([]Entry, count)
	err := binary.Read(openRange(reader, offset, uint64(binary.Size(entries))), binary.LittleEndian, entries)
	return entries, err
}

// openRange returns an empty reader for a range that no file has.
func openRange(reader io.ReaderAt, offset, size uint64) *io.SectionReader {
	const maxFileBytes = 1 << 40
	if offset > maxFileBytes || size > maxFileBytes {
		offset, size = 0, 0
	}
	return io.NewSectionReader(reader, int64(offset), int64(size))
}

// FindSection returns the header of the first section called name.
func (f *File) FindSection(name string) (elf.Section64, bool) {
	terminated := []byte(name + "\x00")
	for _, section := range f.sections {
		if uint64(section.Name) < uint64(len(f.sectionNames)) && bytes.HasPrefix(f.sectionNames[section.Name:], terminated) {
			return section, true
		}
	}
	return elf.Section64{}, false
}

// OpenSection returns the bytes of section as stored, so possibly compressed.
func (f *File) OpenSection(section elf.Section64) *io.SectionReader {
	return openRange(f.reader, section.Off, section.Size)
}

// ComputeLoadBias returns what to add to a link-time address if the file's first byte is mapped at
// start. It is 0 unless the file is position-independent.
func (f *File) ComputeLoadBias(start uint64) uint64 {
	for _, segment := range f.Segments {
		if elf.ProgType(segment.Type) == elf.PT_LOAD {
			return start - (segment.Vaddr - segment.Off)
		}
	}
	return start
}
