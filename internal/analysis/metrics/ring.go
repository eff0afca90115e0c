package metrics

// Ring keeps the latest items of a series. It never overwrites an item, so a copy is unaffected by later pushes.
type Ring[T any] struct {
	items []T
	limit int
}

func (r *Ring[T]) push(item T) {
	if len(r.items) == r.limit {
		r.items = r.items[1:]
	}
	if n := len(r.items); n == cap(r.items) {
		r.items = append(make([]T, 0, n+max(n/4, 16)), r.items...)
	}
	r.items = append(r.items, item)
}

// Len returns the number of items kept.
func (r *Ring[T]) Len() int { return len(r.items) }

// At returns item i, where 0 is the oldest kept. It must not be changed.
func (r *Ring[T]) At(i int) *T { return &r.items[i] }

// Ago returns item i counted from the newest, which is 0.
func (r *Ring[T]) Ago(i int) *T { return r.At(len(r.items) - 1 - i) }
