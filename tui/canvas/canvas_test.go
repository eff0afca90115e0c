package canvas

import (
	"strings"
	"testing"
	"unicode"

	"charm.land/cvt"
	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"
)

func newTestPalette() *Palette {
	p := new(Palette)
	p.Foreground[1], p.Foreground[2], p.Foreground[3] = "31", "38;5;99", "2"
	p.Background[1], p.Background[2] = "41", "48;5;99"
	return p
}

var textGenerator = rapid.OneOf(rapid.String(), rapid.StringOf(rapid.SampledFrom([]rune("a \x1b[\n\r\t\u009b\u202e界😀é\u0301█⣿"))))

// drawRandomText draws random text at random positions inside and outside a.
func drawRandomText(t *rapid.T, a Area) {
	coordinates := rapid.IntRange(-3, 14)
	styles := rapid.SampledFrom([]Style{0, 1, 2, 3, 1 | Bold, 2 | AsBackground(1), AsBackground(2), Reverse, Underline | 3})
	for range rapid.IntRange(0, 8).Draw(t, "strokes") {
		part := a.Sub(coordinates.Draw(t, "x"), coordinates.Draw(t, "y")/3, coordinates.Draw(t, "w"), coordinates.Draw(t, "h"))
		part.DrawTruncated(coordinates.Draw(t, "column")/2, coordinates.Draw(t, "row")/5, textGenerator.Draw(t, "text"), styles.Draw(t, "style"))
	}
}

func TestTextIsClippedAndSanitized(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var c Canvas
		width, height := rapid.IntRange(1, 12).Draw(t, "width"), rapid.IntRange(1, 4).Draw(t, "height")
		drawRandomText(t, c.Reset(width, height))
		lines := strings.Split(c.String(), "\n")
		if len(lines) != height {
			t.Fatalf("%d lines, expected %d", len(lines), height)
		}
		for _, line := range lines {
			if ansi.StringWidthWc(line) > width || strings.ContainsFunc(line, func(r rune) bool { return !unicode.IsGraphic(r) }) {
				t.Fatalf("%q is not plain text within %d cells", line, width)
			}
		}
		if styled := c.Render(newTestPalette()); ansi.Strip(styled) != c.String() {
			t.Fatalf("styling changed the text: %q", styled)
		}
		if ascii := c.Render(&Palette{ASCII: true, NoEscapes: true}); strings.ContainsFunc(ascii, func(r rune) bool { return r > unicode.MaxASCII }) {
			t.Fatalf("%q is not ASCII", ascii)
		}
	})
}

func TestAppendChangesMatchesFullRender(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const width, height = 12, 3
		palette, patched := newTestPalette(), cvt.NewEmulator(width, height)
		var shown, next Canvas
		for range 4 {
			drawRandomText(t, next.Reset(width, height))
			_, _ = patched.Write(next.AppendChanges(nil, &shown, palette))
			fresh := cvt.NewEmulator(width, height)
			_, _ = fresh.WriteString(strings.ReplaceAll(next.Render(palette), "\n", "\r\n"))
			for i := range width * height {
				got, expected := patched.CellAt(i%width, i/width), fresh.CellAt(i%width, i/width)
				if got.Content != expected.Content || got.Style.Bg != expected.Style.Bg || got.Content != " " && !got.Style.Equal(&expected.Style) {
					t.Fatalf("cell %d is %v, expected %v", i, got, expected)
				}
			}
			if again := next.AppendChanges(nil, &next, palette); len(again) > 0 {
				t.Fatalf("an unchanged frame wrote %q", again)
			}
			shown, next = next, shown
		}
	})
}

func TestPartialWideCharactersAreBlanked(t *testing.T) {
	var c Canvas
	a := c.Reset(5, 1)
	a.DrawText(0, 0, "世界世", 0)
	if got := c.String(); got != "世界" {
		t.Errorf("wide character clipped at the right edge: got %q", got)
	}
	a.Set(1, 0, 'x', 0)
	if got := c.String(); got != " x界" {
		t.Errorf("wide character half overwritten: got %q", got)
	}
}

func TestEachRowResetsItsStyle(t *testing.T) {
	var c Canvas
	a := c.Reset(3, 2)
	a.DrawText(0, 0, "a", 1)
	a.DrawText(1, 0, "b", 2)
	a.DrawText(0, 1, "c", 2|Bold)
	if got, expected := c.Render(newTestPalette()), "\x1b[31ma\x1b[38;5;99mb\x1b[0m\n\x1b[0;1;38;5;99mc\x1b[0m"; got != expected {
		t.Errorf("got %q, expected %q", got, expected)
	}
}
