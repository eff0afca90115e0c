package recording

import (
	"math"

	"github.com/tpviz/tpviz/internal/sample"
)

// field stores one part of a row of type R, in one or more columns.
type field[R any] struct {
	columns []*column
	encode  func(e *encoder, rows, bases []R)
	decode  func(d *decoder, rows []R) // rows arrive as copies of their bases
}

// column is a named column. Each file lists its column names, so index is not part of the format.
type column struct {
	name  string
	index int
}

type integer interface {
	~int | ~int32 | ~int64 | ~uint8
}

// integerField stores an integer that is 0 in recordings older than its column.
func integerField[R any, N integer](name string, at func(*R) *N) field[R] {
	return newIntegerField(name, at, math.MinInt64, 0)
}

// nullableField stores a measurement, which is Unknown if negative and in recordings older than its column.
func nullableField[R any, N ~int | ~int64](name string, at func(*R) *N) field[R] {
	return newIntegerField(name, at, sample.Unknown, sample.Unknown)
}

// newIntegerField clamps values to minValue, and decodes a column that the recording lacks as absentValue.
func newIntegerField[R any, N integer](name string, at func(*R) *N, minValue int64, absentValue N) field[R] {
	col := &column{name: name}
	return field[R]{
		columns: []*column{col},
		encode: func(e *encoder, rows, bases []R) {
			c := &e.columns[col.index]
			for i := range rows {
				c.put(max(int64(*at(&rows[i])), minValue), max(int64(*at(&bases[i])), minValue))
			}
		},
		decode: func(d *decoder, rows []R) {
			c := &d.columns[col.index]
			for i := 0; c.absent && i < len(rows); i++ {
				*at(&rows[i]) = absentValue
			}
			for i := c.findChange(0, len(rows)); i < len(rows); i = c.findChange(i+1, len(rows)) {
				cell := at(&rows[i])
				*cell = N(max(c.readChange(int64(*cell)), minValue))
			}
		},
	}
}

// derivedField stores the value that get computes from a row; set is its inverse.
func derivedField[R, V any](inner field[V], get func(*R) V, set func(*R, V)) field[R] {
	return field[R]{
		columns: inner.columns,
		encode: func(e *encoder, rows, bases []R) {
			pair := make([]V, 2)
			for i := range rows {
				pair[0], pair[1] = get(&rows[i]), get(&bases[i])
				inner.encode(e, pair[:1], pair[1:])
			}
		},
		decode: func(d *decoder, rows []R) {
			single := make([]V, 1)
			for i := range rows {
				single[0] = get(&rows[i])
				inner.decode(d, single)
				set(&rows[i], single[0])
			}
		},
	}
}

func identity[V any](v *V) *V { return v }

func boolField[R any](name string, at func(*R) *bool) field[R] {
	return derivedField(integerField(name, identity[int]),
		func(row *R) int {
			if *at(row) {
				return 1
			}
			return 0
		},
		func(row *R, n int) { *at(row) = n != 0 })
}

func floatField[R any](name string, at func(*R) *float64) field[R] {
	return derivedField(integerField(name, identity[int64]),
		func(row *R) int64 { return int64(math.Float64bits(*at(row))) },
		func(row *R, n int64) { *at(row) = math.Float64frombits(uint64(n)) })
}

// stringField stores a string as an index into the block's string table.
func stringField[R any](name string, at func(*R) *string) field[R] {
	col := &column{name: name}
	return field[R]{
		columns: []*column{col},
		encode: func(e *encoder, rows, bases []R) {
			c := &e.columns[col.index]
			for i := range rows {
				if s := *at(&rows[i]); s == *at(&bases[i]) {
					c.unchanged++
				} else {
					c.putChange(e.internString(s), 0)
				}
			}
		},
		decode: func(d *decoder, rows []R) {
			c := &d.columns[col.index]
			for i := c.findChange(0, len(rows)); i < len(rows); i = c.findChange(i+1, len(rows)) {
				if index := c.readChange(0); index >= 0 && index < int64(len(d.texts)) {
					*at(&rows[i]) = d.texts[index]
				} else {
					c.isCorrupt = true
				}
			}
		},
	}
}

// groupFields combines fields, and prepends prefix to their column names.
func groupFields[R any](prefix string, fields ...field[R]) field[R] {
	joined := field[R]{
		encode: func(e *encoder, rows, bases []R) {
			for _, f := range fields {
				f.encode(e, rows, bases)
			}
		},
		decode: func(d *decoder, rows []R) {
			for _, f := range fields {
				f.decode(d, rows)
			}
		},
	}
	for _, f := range fields {
		for _, col := range f.columns {
			col.name = prefix + col.name
			joined.columns = append(joined.columns, col)
		}
	}
	return joined
}

// structField stores a struct within a row.
func structField[R, V any](name string, at func(*R) *V, fields ...field[V]) field[R] {
	return derivedField(groupFields(name+".", fields...),
		func(row *R) V { return *at(row) },
		func(row *R, v V) { *at(row) = v })
}

// optionalField stores a pointer as a list of at most one row.
func optionalField[R, V any](name string, at func(*R) **V, fields ...field[V]) field[R] {
	return derivedField(listField(name, identity[[]V], fields...),
		func(row *R) []V {
			if *at(row) == nil {
				return nil
			}
			return []V{**at(row)}
		},
		func(row *R, rows []V) {
			*at(row) = nil
			if len(rows) > 0 {
				*at(row) = &rows[0]
			}
		})
}
