package pool

import (
	"sync/atomic"

	"github.com/tpviz/tpviz/internal/sys/goroutine"
)

// workerTable is a hash table of a pool's started workers by goroutine, which is read without the
// scheduler lock. Its length is a power of two. Each bucket is an immutable list.
type workerTable []atomic.Pointer[workerTableNode]

type workerTableNode struct {
	worker *worker
	next   *workerTableNode
}

// goldenRatio is the multiplier of Fibonacci hashing.
const goldenRatio = 0x9e3779b97f4a7c15

func (t workerTable) getBucket(key goroutine.Key) *atomic.Pointer[workerTableNode] {
	return &t[uint64(key)*goldenRatio>>32&uint64(len(t)-1)]
}

func (t workerTable) add(w *worker) {
	bucket := t.getBucket(w.key)
	bucket.Store(&workerTableNode{w, bucket.Load()})
}

// getCurrentWorker returns the worker that the caller runs on, or nil.
func (p *Pool) getCurrentWorker() *worker {
	table := p.workerByKey.Load()
	if table == nil {
		return nil
	}
	key := goroutine.CurrentKey()
	for node := table.getBucket(key).Load(); node != nil; node = node.next {
		if node.worker.key == key {
			return node.worker
		}
	}
	return nil
}

// addToWorkerTable and removeFromWorkerTable are called with the scheduler lock held.
func (p *Pool) addToWorkerTable(w *worker) {
	table := p.workerByKey.Load()
	if table == nil || len(*table) < len(p.core.Workers) {
		table = table.grow()
		p.workerByKey.Store(table)
	}
	table.add(w)
}

// grow returns a larger copy of t, which may be nil.
func (t *workerTable) grow() *workerTable {
	if t == nil {
		return new(make(workerTable, 4))
	}
	larger := make(workerTable, 4*len(*t))
	for i := range *t {
		for node := (*t)[i].Load(); node != nil; node = node.next {
			larger.add(node.worker)
		}
	}
	return &larger
}

func (p *Pool) removeFromWorkerTable(w *worker) {
	bucket := p.workerByKey.Load().getBucket(w.key)
	var remaining *workerTableNode
	for node := bucket.Load(); node != nil; node = node.next {
		if node.worker != w {
			remaining = &workerTableNode{node.worker, remaining}
		}
	}
	bucket.Store(remaining)
}
