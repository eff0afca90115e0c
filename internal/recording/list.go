package recording

import (
	"reflect"
	"slices"
)

// listField stores a slice with stable indexes: a row's base is the previous row with its index.
func listField[R, V any](name string, at func(*R) *[]V, fields ...field[V]) field[R] {
	return newSliceCodec(name, at, nil, fields).field()
}

// sortedListField stores a slice sorted by key: a row's base is the previous row with its key.
func sortedListField[R, V any](name string, at func(*R) *[]V, key func(*V) int64, fields ...field[V]) field[R] {
	return newSliceCodec(name, at, key, fields).field()
}

type sliceCodec[R, V any] struct {
	at       func(*R) *[]V
	key      func(*V) int64
	row      field[V]
	rowBytes int64
	length   *column
	skips    *column // per row: the number of old rows to skip before its base, or noBase
}

const noBase = -1

func newSliceCodec[R, V any](name string, at func(*R) *[]V, key func(*V) int64, fields []field[V]) *sliceCodec[R, V] {
	return &sliceCodec[R, V]{
		at: at, key: key, row: groupFields(name+".", fields...), rowBytes: int64(reflect.TypeFor[V]().Size()),
		length: &column{name: name + "#"}, skips: &column{name: name + "^"},
	}
}

func (t *sliceCodec[R, V]) field() field[R] {
	columns := []*column{t.length}
	if t.key != nil {
		columns = append(columns, t.skips)
	}
	return field[R]{columns: append(columns, t.row.columns...), encode: t.encode, decode: t.decode}
}

func (t *sliceCodec[R, V]) encode(e *encoder, owners, bases []R) {
	for i := range owners {
		rows, old := *t.at(&owners[i]), *t.at(&bases[i])
		t.encodeLength(e, rows, old)
		if len(rows) == 0 {
			continue
		}
		if t.key != nil {
			old = t.matchBases(&e.columns[t.skips.index], rows, old)
		} else if len(old) < len(rows) {
			old = append(slices.Clip(old), make([]V, len(rows)-len(old))...)
		}
		t.row.encode(e, rows, old)
	}
}

func (t *sliceCodec[R, V]) encodeLength(e *encoder, rows, old []V) {
	e.columns[t.length.index].put(int64(len(rows)), int64(len(old)))
	e.sampleBytes += int64(len(rows)) * t.rowBytes
}

// matchBases finds each row's base among the old rows, and stores how to find it again.
func (t *sliceCodec[R, V]) matchBases(skips *columnWriter, rows, old []V) []V {
	same := 0
	for same < min(len(rows), len(old)) && t.key(&rows[same]) == t.key(&old[same]) {
		same++
	}
	skips.unchanged += uint64(same)
	if same == len(rows) {
		return old
	}
	bases := make([]V, len(rows))
	copy(bases, old[:same])
	old = old[same:]
	for i := same; i < len(rows); i++ {
		var base []V
		base, old = t.matchBase(skips, &rows[i], old)
		copy(bases[i:], base)
	}
	return bases
}

// matchBase returns the old row with row's key, as a slice that is nil if there is none, and the old rows left to match.
func (t *sliceCodec[R, V]) matchBase(skips *columnWriter, row *V, old []V) (base, remaining []V) {
	key, skip := t.key(row), 0
	for skip < len(old) && t.key(&old[skip]) < key {
		skip++
	}
	if skip < len(old) && t.key(&old[skip]) == key {
		skips.put(int64(skip), 0)
		return old[skip : skip+1], old[skip+1:]
	}
	skips.put(noBase, 0)
	if skip == len(old) {
		return nil, nil // every later row is new too: do not search again
	}
	return nil, old
}

func (t *sliceCodec[R, V]) decode(d *decoder, owners []R) {
	for i := range owners {
		slice := t.at(&owners[i])
		old := *slice
		*slice = nil
		n := d.columns[t.length.index].readCell(int64(len(old)))
		if n < 0 || n > (maxSampleBytes-d.sampleBytes)/t.rowBytes {
			d.fail(newCorruptError("a sample is larger than %d MiB", maxSampleBytes>>20))
			return
		}
		if n == 0 {
			continue
		}
		d.sampleBytes += n * t.rowBytes
		if int(n) == len(old) && t.skipUnchanged(d, len(old)) {
			*slice = old // most histograms are unchanged, and copying them would dominate a seek's allocations
			continue
		}
		*slice = make([]V, n)
		if t.key == nil {
			copy(*slice, old)
		} else {
			copyBases(&d.columns[t.skips.index], *slice, old)
		}
		t.row.decode(d, *slice)
	}
}

// skipUnchanged skips n rows of a one-column list, and returns true, if none has changed.
func (t *sliceCodec[R, V]) skipUnchanged(d *decoder, n int) bool {
	return t.key == nil && len(t.row.columns) == 1 && d.columns[t.row.columns[0].index].findChange(0, n) == n
}

func copyBases[V any](skips *columnReader, rows, old []V) {
	for len(rows) > 0 {
		run := skips.findChange(0, len(rows))
		old = old[copy(rows[:run], old):]
		rows = rows[run:]
		if len(rows) == 0 {
			return
		}
		if skip := skips.readChange(0); skip >= 0 && skip < int64(len(old)) {
			rows[0], old = old[skip], old[skip+1:]
		} else if skip != noBase {
			skips.isCorrupt = true
		}
		rows = rows[1:]
	}
}
