package sched

// A worker can be in two lists at once, and has a pair of links for each.
type listKind uint8

const (
	poolList listKind = iota // workers of one pool
	cpuList                  // workers of one pool with one home CPU
	listKindCount
)

type listLinks[T any] struct{ older, newer *Worker[T] }

// workerList is an intrusive doubly linked list. Every call on one list must pass the same kind.
type workerList[T any] struct{ oldest, newest *Worker[T] }

func (l *workerList[T]) push(w *Worker[T], kind listKind) {
	w.links[kind] = listLinks[T]{older: l.newest}
	if l.newest == nil {
		l.oldest = w
	} else {
		l.newest.links[kind].newer = w
	}
	l.newest = w
}

func (l *workerList[T]) remove(w *Worker[T], kind listKind) {
	links := w.links[kind]
	if links.older == nil {
		l.oldest = links.newer
	} else {
		links.older.links[kind].newer = links.newer
	}
	if links.newer == nil {
		l.newest = links.older
	} else {
		links.newer.links[kind].older = links.older
	}
	w.links[kind] = listLinks[T]{}
}

// workerStack holds workers without permits, in order of arrival and indexed by home CPU. Every
// operation takes constant time. A worker is in at most one stack, and keeps its home meanwhile.
type workerStack[T any] struct {
	all   workerList[T]
	byCPU []workerList[T]
	count int
}

func newWorkerStack[T any](layout *Layout) workerStack[T] {
	return workerStack[T]{byCPU: make([]workerList[T], layout.Len())}
}

func (s *workerStack[T]) push(w *Worker[T]) {
	s.all.push(w, poolList)
	s.byCPU[w.Home()].push(w, cpuList)
	s.count++
}

// remove does nothing if w is in no stack.
func (s *workerStack[T]) remove(w *Worker[T]) {
	if w != s.all.oldest && w.links[poolList].older == nil {
		return
	}
	s.all.remove(w, poolList)
	s.byCPU[w.Home()].remove(w, cpuList)
	s.count--
}

// popNewest removes from a non-empty stack the newest worker whose home is cpu, or else the newest of all.
func (s *workerStack[T]) popNewest(cpu int) *Worker[T] {
	w := s.byCPU[cpu].newest
	if w == nil {
		w = s.all.newest
	}
	s.remove(w)
	return w
}
