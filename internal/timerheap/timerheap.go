// Package timerheap is a min-heap of timers, any of which can be removed before it is due.
package timerheap

import (
	"container/heap"
	"time"
)

// Timer is a deadline for a value. The zero Timer is in no heap.
type Timer[T any] struct {
	Deadline time.Duration
	Value    T
	position int // its index in the heap plus 1, or 0
}

// Heap holds timers, with the earliest deadline at index 0. Change it only through its methods.
type Heap[T any] []*Timer[T]

// Add inserts t, which must be in no heap.
func (h *Heap[T]) Add(t *Timer[T]) { heap.Push((*sorter[T])(h), t) }

// Remove deletes t, and reports whether it was in the heap.
func (h *Heap[T]) Remove(t *Timer[T]) bool {
	if t.position == 0 {
		return false
	}
	heap.Remove((*sorter[T])(h), t.position-1)
	return true
}

// RemoveFirst deletes the timer with the earliest deadline, and returns its value.
func (h *Heap[T]) RemoveFirst() T { return heap.Pop((*sorter[T])(h)).(*Timer[T]).Value }

// sorter implements heap.Interface.
type sorter[T any] Heap[T]

func (s sorter[T]) Len() int           { return len(s) }
func (s sorter[T]) Less(i, j int) bool { return s[i].Deadline < s[j].Deadline }

func (s sorter[T]) Swap(i, j int) {
	s[i], s[j] = s[j], s[i]
	s[i].position, s[j].position = i+1, j+1
}

func (s *sorter[T]) Push(element any) {
	t := element.(*Timer[T])
	*s = append(*s, t)
	t.position = len(*s)
}

func (s *sorter[T]) Pop() any {
	last := len(*s) - 1
	t := (*s)[last]
	(*s)[last], *s, t.position = nil, (*s)[:last], 0
	return t
}
