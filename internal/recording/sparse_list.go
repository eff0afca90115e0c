package recording

// sparseListField has the format of sortedListField. It is for a long list in which few rows change
// from one sample to the next, and encodes each run of unchanged rows at once. Every field must have
// exactly one cell per row.
func sparseListField[R any, V comparable](name string, at func(*R) *[]V, key func(*V) int64, fields ...field[V]) field[R] {
	codec := newSliceCodec(name, at, key, fields)
	list := codec.field()
	list.encode = func(e *encoder, owners, bases []R) {
		for i := range owners {
			rows, old := *at(&owners[i]), *at(&bases[i])
			codec.encodeLength(e, rows, old)
			encodeSparseRows(codec, e, rows, old)
		}
	}
	return list
}

func encodeSparseRows[R any, V comparable](codec *sliceCodec[R, V], e *encoder, rows, old []V) {
	skips, zeroRow := &e.columns[codec.skips.index], make([]V, 1)
	for len(rows) > 0 {
		unchangedCount := countCommonPrefix(rows, old)
		skips.unchanged += uint64(unchangedCount)
		for _, col := range codec.row.columns {
			e.columns[col.index].unchanged += uint64(unchangedCount)
		}
		rows, old = rows[unchangedCount:], old[unchangedCount:]
		if len(rows) == 0 {
			return
		}
		var base []V
		base, old = codec.matchBase(skips, &rows[0], old)
		if base == nil {
			base = zeroRow
		}
		codec.row.encode(e, rows[:1], base)
		rows = rows[1:]
	}
}

func countCommonPrefix[V comparable](a, b []V) (count int) {
	for count < len(a) && count < len(b) && a[count] == b[count] {
		count++
	}
	return count
}
