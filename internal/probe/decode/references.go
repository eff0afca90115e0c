package decode

import (
	"debug/elf"
	"slices"

	"golang.org/x/arch/x86/x86asm"
)

// Addressing says how a compiler can refer to a static variable.
type Addressing bool

// Go's code is always PC-relative. C's has absolute addresses in a position-dependent executable.
const (
	RelativeOnly        Addressing = false
	RelativeAndAbsolute Addressing = true
)

// FindReferences returns the data addresses in code, which is at address, in order of
// first use. They locate a variable whose symbol was stripped, from a function that is known to use
// it. It finds none on other machines than amd64 and arm64.
func FindReferences(machine elf.Machine, code Record, address uint64, addressing Addressing) []uint64 {
	var found references
	switch machine {
	case elf.EM_X86_64:
		found.scanAMD64(code, address, addressing)
	case elf.EM_AARCH64:
		found.scanARM64(code, address)
	}
	return found
}

type references []uint64

func (r *references) addAddress(address uint64) {
	if !slices.Contains(*r, address) {
		*r = append(*r, address)
	}
}

func (r *references) scanAMD64(code Record, address uint64, addressing Addressing) {
	const minAbsolute, maxAbsolute = 0x200000, 1<<31 - 1 // the small code model
	hasAbsolute := addressing == RelativeAndAbsolute && address <= maxAbsolute
	const endbr64 = 0xfa1e0ff3 // x86asm does not know it
	// x86asm indexes past the end of some truncated instructions.
	const maxInstructionBytes = 15
	padded := slices.Concat(code, make(Record, 2*maxInstructionBytes))
	for offset := uint64(0); offset < uint64(len(code)); {
		if code.GetUint32(offset) == endbr64 {
			offset += 4
			continue
		}
		instruction, err := x86asm.Decode(padded[offset:], 64)
		offset += uint64(max(instruction.Len, 1))
		if err != nil {
			continue
		}
		for _, argument := range instruction.Args {
			if operand, ok := argument.(x86asm.Mem); ok && operand.Base == x86asm.RIP {
				r.addAddress(address + offset + uint64(int32(operand.Disp)))
			}
			if operand, ok := argument.(x86asm.Imm); ok && hasAbsolute && minAbsolute <= operand && operand <= maxAbsolute {
				r.addAddress(uint64(operand))
			}
		}
	}
}

// scanARM64 pairs each ADRP with the ADDs, loads and stores that use its register.
func (r *references) scanARM64(code Record, address uint64) {
	var pages [32]uint64 // by register; 0 once it holds anything else
	for offset := uint64(0); offset < uint64(len(code)); offset += 4 {
		word := code.GetUint32(offset)
		destination, page, immediate := word&31, pages[word>>5&31], uint64(word>>10&0xfff)
		isADD, isLoadOrStore := word&0xffc00000 == 0x91000000, word&0x3f000000 == 0x39000000
		switch {
		case word&0x9f000000 == 0x90000000: // ADRP
			pageDelta := int64(word>>5&0x7ffff<<2|word>>29&3) << 43 >> 31
			pages[destination] = (address+offset)&^0xfff + uint64(pageDelta)
			continue
		case isADD && page != 0:
			r.addAddress(page + immediate)
		case isLoadOrStore && page != 0:
			r.addAddress(page + immediate<<(word>>30))
		}
		isStore := isLoadOrStore && word>>22&3 == 0
		if !isStore {
			pages[destination] = 0
		}
	}
}
