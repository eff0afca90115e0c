package recording

import (
	"slices"

	"github.com/tpviz/tpviz/internal/sample"
)

// columnMapping maps the columns of a recording to those of the schema.
type columnMapping struct {
	schemaIndexes []int  // by stored index; -1 for a column that the schema lacks
	absent        []bool // by schema index
}

func newColumnMapping(stored []string) columnMapping {
	names := listColumnNames()
	l := columnMapping{schemaIndexes: make([]int, len(stored)), absent: slices.Repeat([]bool{true}, len(names))}
	for i, name := range stored {
		l.schemaIndexes[i] = slices.Index(names, name)
		if l.schemaIndexes[i] >= 0 {
			l.absent[l.schemaIndexes[i]] = false
		}
	}
	return l
}

// decoder decodes blocks into samples.
type decoder struct {
	mapping     columnMapping
	columns     []columnReader
	texts       []string
	base        sample.Sample
	sampleBytes int64
	err         error
}

func (d *decoder) fail(err error) {
	if d.err == nil {
		d.err = err
	}
}

// loadBlock prepares to decode the samples in payload.
func (d *decoder) loadBlock(kind blockKind, payload []byte) error {
	first, rest, err := decodePayload[blockContents](payload)
	if err != nil {
		return err
	}
	if kind == keyBlock {
		d.base = sample.Sample{}
	}
	d.texts, d.columns = d.texts[:0], d.columns[:0]
	for _, text := range first.Texts {
		d.texts = append(d.texts, string(text))
	}
	for _, absent := range d.mapping.absent {
		d.columns = append(d.columns, columnReader{absent: absent})
	}
	n := len(first.Columns)
	items := make([][]byte, 2*n)
	for i := range items {
		rest, err = cborDecoding.UnmarshalFirst(rest, &items[i])
		if err != nil {
			return newCorruptError("%v", err)
		}
	}
	for i, stored := range first.Columns {
		if stored.Index < 0 || stored.Index >= len(d.mapping.schemaIndexes) || stored.Predictor >= predictorCount {
			return newCorruptError("a block has column index %d and predictor %d, but the header lists %d columns", stored.Index, stored.Predictor, len(d.mapping.schemaIndexes))
		}
		if index := d.mapping.schemaIndexes[stored.Index]; index >= 0 {
			d.columns[index] = columnReader{predictor: stored.Predictor, unit: stored.Unit, gaps: items[i], values: items[n+i]}
		}
	}
	return nil
}

// next decodes the block's next sample.
func (d *decoder) next() (*sample.Sample, error) {
	d.sampleBytes = 0
	single := []sample.Sample{d.base}
	schema.decode(d, single)
	for i := range d.columns {
		if d.columns[i].isCorrupt {
			d.fail(newCorruptError("column %s cannot be read", schema.columns[i].name))
		}
	}
	d.base = single[0]
	return &single[0], d.err
}
