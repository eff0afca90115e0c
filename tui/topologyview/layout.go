package topologyview

import (
	"math"

	"github.com/tpviz/tpviz/tui/canvas"
)

// detailLevel selects what is drawn for each core.
type detailLevel uint8

const (
	detailCaches detailLevel = iota // a box with a meter per CPU and the private caches
	detailBoxes                     // the same without caches
	detailMeters                    // the meters alone
	detailIDs                       // each CPU's ID and one utilization cell
	detailCells                     // one cell for each CPU
	detailRows                      // aggregated rows, which fit any CPU count
)

const (
	infiniteHeight = 1 << 24
	maxDepth       = 8
)

// Drawing is the layout of Scope as nested boxes in Width by Height cells.
type Drawing struct {
	Scope         *Group
	Width, Height int

	tree               *Tree
	detail             detailLevel
	boxes              []positioned[*Group]
	cores              []positioned[*core]
	rows               []Row
	columnsByCoreCount map[int]int // chosen grid widths
}

type positioned[T interface{ *Group | *core }] struct {
	canvas.Rect
	item T
}

// Layout arranges scope in width by height cells, at the highest detail level that fits.
func (t *Tree) Layout(scope *Group, width, height int) *Drawing {
	d := &Drawing{Scope: scope, Width: width, Height: height, tree: t, columnsByCoreCount: map[int]int{}}
	tryLayout := func(detail detailLevel, depth int) bool {
		d.detail = detail
		if d.computeMinHeight(scope, width, depth) > height {
			return false
		}
		d.layoutGroup(scope, canvas.Rect{W: width, H: height}, depth)
		return true
	}
	for detail := detailCaches; detail <= detailCells; detail++ {
		if tryLayout(detail, maxDepth) {
			return d
		}
	}
	for depth := 3; depth > 1; depth-- {
		if tryLayout(detailIDs, depth) || tryLayout(detailCells, depth) {
			return d
		}
	}
	d.detail = detailRows
	d.rows, _ = t.Aggregate(scope.Span, height-2)
	return d
}

// ComputePreferredHeight returns the height of the most detailed layout within preferredMax rows. It exceeds preferredMax
// if that is needed to show every box and CPU ID.
func (t *Tree) ComputePreferredHeight(width, preferredMax int) int {
	d := Drawing{tree: t}
	for ; d.detail <= detailIDs; d.detail++ {
		if height := d.computeMinHeight(t.Root, width, maxDepth); height <= preferredMax || d.detail == detailIDs && height < infiniteHeight {
			return height
		}
	}
	return preferredMax
}

// getMinCoreSize returns the smallest size that fits every core of g.
func (d *Drawing) getMinCoreSize(g *Group) (width, height int) {
	threads, caches := 1, 0
	for _, c := range d.tree.cores[g.cores.From:g.cores.To] {
		threads, caches = max(threads, c.Len()), max(caches, len(c.caches))
	}
	switch id := d.tree.idWidth; d.detail {
	case detailCaches:
		return id + 16, threads + caches + 2
	case detailBoxes:
		return id + 14, threads + 2
	case detailMeters:
		return id + 12, threads
	case detailIDs:
		return id + 2, threads
	default:
		return threads + min(threads-1, 1), 1
	}
}

// getBorderWidth returns 0 for a root whose children share nothing, and otherwise 1.
func (g *Group) getBorderWidth() int {
	if g.Label == rootName && len(g.Children) > 0 {
		return 0
	}
	return 1
}

// computeMinHeight returns the minimum height of g's box at width, with depth levels of nested boxes.
func (d *Drawing) computeMinHeight(g *Group, width, depth int) int {
	if width < min(len(g.Name), 9)+2 {
		return infiniteHeight
	}
	if len(g.Children) > 0 && depth > 1 {
		_, height := d.chooseGroupColumns(g, width-2*g.getBorderWidth(), depth)
		return height + 2*g.getBorderWidth()
	}
	w, h := d.getMinCoreSize(g)
	if width-2 < w {
		return infiniteHeight
	}
	return ceilDiv(g.cores.Len(), (width-2)/w)*h + 2
}

// chooseGroupColumns returns the column count that minimizes the height of g's children, and that height.
func (d *Drawing) chooseGroupColumns(g *Group, width, depth int) (columns, height int) {
	columns, height = 1, infiniteHeight
	for candidate := 1; candidate <= min(len(g.Children), width/6); candidate++ {
		total := 0
		for _, h := range d.computeRowHeights(g, width, candidate, depth) {
			total += h
		}
		if total < height || total == height && len(g.Children)%candidate == 0 {
			columns, height = candidate, total
		}
	}
	return columns, height
}

func (d *Drawing) computeRowHeights(g *Group, width, columns, depth int) []int {
	heights := make([]int, ceilDiv(len(g.Children), columns))
	for i, child := range g.Children {
		heights[i/columns] = max(heights[i/columns], d.computeMinHeight(child, width/columns, depth-1))
	}
	return heights
}

func (d *Drawing) layoutGroup(g *Group, r canvas.Rect, depth int) {
	if g.getBorderWidth() > 0 {
		d.boxes = append(d.boxes, positioned[*Group]{r, g})
		r = canvas.Rect{X: r.X + 1, Y: r.Y + 1, W: r.W - 2, H: r.H - 2}
	}
	if len(g.Children) == 0 || depth == 1 {
		d.layoutCores(g, r)
		return
	}
	columns, minHeight := d.chooseGroupColumns(g, r.W, depth)
	above := 0
	for row, h := range d.computeRowHeights(g, r.W, columns, depth) {
		top, bottom := above*r.H/minHeight, (above+h)*r.H/minHeight
		above += h
		rowGroups := g.Children[row*columns : min((row+1)*columns, len(g.Children))]
		for i, child := range rowGroups {
			x, w := splitLength(r.W, len(rowGroups), i)
			d.layoutGroup(child, canvas.Rect{X: r.X + x, Y: r.Y + top, W: w, H: bottom - top}, depth-1)
		}
	}
}

// chooseCoreColumns returns the column count that maximizes core size and minimizes empty grid cells. It caches
// the result by core count, so that equal groups match even if their boxes differ by a cell.
func (d *Drawing) chooseCoreColumns(g *Group, r canvas.Rect) int {
	w, h := d.getMinCoreSize(g)
	n := g.cores.Len()
	if cachedColumns := d.columnsByCoreCount[n]; cachedColumns > 0 && cachedColumns*w <= r.W && ceilDiv(n, cachedColumns)*h <= r.H {
		return cachedColumns
	}
	columns, best := 1, math.Inf(-1)
	for candidate := 1; candidate <= min(n, r.W/w); candidate++ {
		rows := ceilDiv(n, candidate)
		scale := min(float64(r.W)/float64(candidate*w), float64(r.H)/float64(rows*h))
		if score := scale * math.Pow(float64(n)/float64(candidate*rows), 2); rows*h <= r.H && score > best {
			columns, best = candidate, score
		}
	}
	d.columnsByCoreCount[n] = columns
	return columns
}

func (d *Drawing) layoutCores(g *Group, r canvas.Rect) {
	n, columns := g.cores.Len(), d.chooseCoreColumns(g, r)
	rows := max(ceilDiv(n, columns), 1)
	for i := range n {
		x, width := splitLength(r.W, columns, i%columns)
		y, height := splitLength(r.H, rows, i/columns)
		if d.detail > detailBoxes { // without borders, uneven gaps would suggest grouping
			width, height = r.W/columns, r.H/rows
			x, y = r.W%columns/2+i%columns*width, r.H%rows/2+i/columns*height
		}
		d.cores = append(d.cores, positioned[*core]{canvas.Rect{X: r.X + x, Y: r.Y + y, W: width, H: height}, &d.tree.cores[g.cores.From+i]})
	}
}

// splitLength returns the start and size of part i of length divided into n parts.
func splitLength(length, n, i int) (start, size int) {
	start = i * length / n
	return start, (i+1)*length/n - start
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
