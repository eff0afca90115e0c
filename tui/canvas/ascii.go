package canvas

import "math/bits"

var asciiFallbacks = func() map[rune]byte {
	table := map[rune]byte{}
	for ascii, glyphs := range map[byte]string{
		'-': "─╌┄–—", '=': "━▄▅", '|': "│┤├┊▏▎", '+': "╭╮╰╯┬┴┼┌┐└┘", '#': "█▇▆▉▊▋▌", '_': "▁▂", 'o': "▃○",
		':': "░▍", '.': "·", '~': "…≈", '>': "▶▸›»→≥", '<': "◀‹←≤", '^': "↑▲", 'v': "↓▼",
		'B': "■▓", 'r': "▷▚", 'X': "╳", 'T': "□", 'H': "◆▒", '*': "●•★✓", 'u': "µ", 'x': "×✗", '"': "“”", '\'': "‘’",
	} {
		for _, glyph := range glyphs {
			table[glyph] = ascii
		}
	}
	return table
}()

func toASCII(glyph rune) byte {
	if glyph >= '⠀' && glyph <= '⣿' {
		const lowerHalf = 0xe4
		dots := uint8(glyph)
		if count := bits.OnesCount8(dots); count > 2 || dots&lowerHalf != 0 {
			return " ..::####"[count]
		}
		return '\''
	}
	if ascii, ok := asciiFallbacks[glyph]; ok {
		return ascii
	}
	return '?'
}
