package main

import (
	"context"
	"log"
	"sync/atomic"
	"time"

	"github.com/tpviz/tpviz/pool"
)

const treeDepth = 20

// measureForkJoin counts the leaves of a binary tree, with a task for every node.
func measureForkJoin(r poolHandle) []float64 {
	start := time.Now()
	var leaves int64
	if r.tpvizPool != nil {
		_, err := r.tpvizPool.Go(context.Background(), func(t *pool.Task) (bool, error) {
			return true, countLeavesWithJoin(t, treeDepth, &leaves)
		}).Wait(context.Background())
		exitOnError(err)
	} else {
		root := &node{total: make(chan int64)}
		r.submit(func() { root.countLeavesWithContinuations(r, treeDepth) })
		leaves = <-root.total
	}
	if leaves != 1<<treeDepth {
		log.Fatalf("counted %d leaves, expected %d", leaves, 1<<treeDepth)
	}
	return []float64{milliseconds(time.Since(start))}
}

func countLeavesWithJoin(t *pool.Task, depth int, leaves *int64) error {
	if depth == 0 {
		*leaves = 1
		return nil
	}
	var halves [2]int64
	t.Fork(func(t *pool.Task) error { return countLeavesWithJoin(t, depth-1, &halves[0]) })
	t.Fork(func(t *pool.Task) error { return countLeavesWithJoin(t, depth-1, &halves[1]) })
	err := t.Join()
	*leaves = halves[0] + halves[1]
	return err
}

// node implements a join as a continuation: the second child to finish propagates the sum to the
// parent. A blocking join would deadlock the other pools or cost a goroutine per node.
type node struct {
	parent        *node
	firstChildSum atomic.Int64
	total         chan int64 // of the root
}

func (n *node) countLeavesWithContinuations(r poolHandle, depth int) {
	if depth > 0 {
		for range 2 {
			child := &node{parent: n}
			r.submit(func() { child.countLeavesWithContinuations(r, depth-1) })
		}
		return
	}
	leaves := int64(1)
	for ; n.parent != nil; n = n.parent {
		other := n.parent.firstChildSum.Swap(leaves)
		if other == 0 {
			return
		}
		leaves += other
	}
	n.total <- leaves
}
