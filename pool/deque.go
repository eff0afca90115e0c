package pool

import "sync/atomic"

// deque holds one worker's forks. The owner pushes and pops the newest; thieves take the oldest.
// It is the work-stealing deque of Chase and Lev.
type deque struct {
	top    atomic.Int64 // the oldest; advanced by whoever takes it
	bottom atomic.Int64 // past the newest; written by the owner
	cells  atomic.Pointer[cells]
}

type cells []atomic.Pointer[job]

func (c cells) getCell(i int64) *atomic.Pointer[job] { return &c[i&int64(len(c)-1)] }

func (d *deque) init() { d.cells.Store(new(make(cells, initialRingSize))) }

func (d *deque) isInitialized() bool { return d.cells.Load() != nil }

func (d *deque) depth() int { return int(max(0, d.bottom.Load()-d.top.Load())) }

func (d *deque) push(j *job) {
	top, bottom, c := d.top.Load(), d.bottom.Load(), *d.cells.Load()
	if bottom-top >= int64(len(c)) {
		larger := make(cells, 2*len(c))
		for i := top; i < bottom; i++ {
			larger.getCell(i).Store(c.getCell(i).Load())
		}
		d.cells.Store(&larger)
		c = larger
	}
	if cell := c.getCell(bottom); cell.Load() != j { // recycled jobs often return to their cell
		cell.Store(j)
	}
	d.bottom.Store(bottom + 1)
}

func (d *deque) pop() *job {
	newest := d.bottom.Add(-1)
	top := d.top.Load()
	j := d.cells.Load().getCell(newest).Load()
	if top < newest {
		return j
	}
	if top > newest || !d.top.CompareAndSwap(top, top+1) { // race the thieves for the last one
		j = nil
	}
	d.bottom.Store(newest + 1)
	return j
}

// shrink releases the cells that a burst has allocated, and the completed jobs in them.
func (d *deque) shrink() {
	if c := d.cells.Load(); c != nil && len(*c) > maxIdleRingSize && d.depth() == 0 {
		d.init()
	}
}

func (d *deque) steal() *job {
	for {
		top := d.top.Load()
		if top >= d.bottom.Load() {
			return nil
		}
		j := d.cells.Load().getCell(top).Load()
		if d.top.CompareAndSwap(top, top+1) {
			return j
		}
	}
}
