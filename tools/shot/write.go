package main

import (
	"bytes"
	"cmp"
	"image"
	"image/color"
	"image/draw"
	"image/gif"
	"image/png"
	"maps"
	"os"
	"slices"
	"time"
)

// writePNG tiles images in two columns, or in one if they are wider than 1200 pixels.
func writePNG(name string, images []*image.RGBA) error {
	var tile image.Point
	for _, p := range images {
		tile = image.Pt(max(tile.X, p.Rect.Dx()), max(tile.Y, p.Rect.Dy()))
	}
	columnCount := min(len(images), 2)
	if tile.X > 1200 {
		columnCount = 1
	}
	montage := image.NewRGBA(image.Rect(0, 0, columnCount*tile.X, (len(images)+columnCount-1)/columnCount*tile.Y))
	for i, p := range images {
		draw.Draw(montage, p.Rect.Add(image.Pt(i%columnCount*tile.X, i/columnCount*tile.Y)), p, image.Point{}, draw.Src)
	}
	var file bytes.Buffer
	if err := png.Encode(&file, montage); err != nil {
		return err
	}
	return os.WriteFile(name, file.Bytes(), 0o644)
}

// writeGIF stores in each frame only the pixels that differ from the frame before.
func writeGIF(name string, images []*image.RGBA) error {
	palette := buildPalette(images)
	nearest := map[color.RGBA]uint8{}
	var animation gif.GIF
	for i, p := range images {
		frame := image.NewPaletted(p.Rect, palette)
		for y := range p.Rect.Dy() {
			for x := range p.Rect.Dx() {
				c := p.RGBAAt(x, y)
				if i > 0 && images[i-1].RGBAAt(x, y) == c {
					continue
				}
				if _, known := nearest[c]; !known {
					nearest[c] = uint8(palette[1:].Index(c) + 1)
				}
				frame.SetColorIndex(x, y, nearest[c])
			}
		}
		animation.Image = append(animation.Image, frame)
		animation.Delay = append(animation.Delay, int(frameInterval/(10*time.Millisecond)))
		animation.Disposal = append(animation.Disposal, gif.DisposalNone)
	}
	var file bytes.Buffer
	if err := gif.EncodeAll(&file, &animation); err != nil {
		return err
	}
	return os.WriteFile(name, file.Bytes(), 0o644)
}

// buildPalette returns the transparent colour followed by the most frequent distinguishable colours.
func buildPalette(images []*image.RGBA) color.Palette {
	counts := map[color.RGBA]int{}
	for i := 0; i < len(images); i += 4 {
		for pixel := range slices.Chunk(images[i].Pix, 4) {
			counts[color.RGBA{pixel[0], pixel[1], pixel[2], 0xff}]++
		}
	}
	palette := color.Palette{color.Transparent}
	usedBuckets := map[color.RGBA]bool{}
	for _, c := range slices.SortedFunc(maps.Keys(counts), func(a, b color.RGBA) int { return cmp.Compare(counts[b], counts[a]) }) {
		if bucket := (color.RGBA{R: c.R / 12, G: c.G / 12, B: c.B / 12}); !usedBuckets[bucket] && len(palette) < 256 {
			palette, usedBuckets[bucket] = append(palette, c), true
		}
	}
	return palette
}
