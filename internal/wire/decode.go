package wire

import (
	"github.com/fxamacker/cbor/v2"

	"github.com/tpviz/tpviz/internal/sample"
)

// UnmarshalCBOR decodes a Reply so that a measurement that the server's release lacks is
// sample.Unknown instead of 0.
func (r *Reply) UnmarshalCBOR(data []byte) error {
	type fields Reply
	message := struct {
		*fields
		Sample optional[sampleFields] `cbor:"Sample"`
	}{fields: (*fields)(r)}
	if err := decoding.Unmarshal(data, &message); err != nil || message.Sample.value == nil {
		return err
	}
	decoded := message.Sample.value
	s := &decoded.Sample
	s.Pools, s.Loads, s.Locks, s.CPUs = decoded.Pools, decoded.Loads, decoded.Locks, decoded.CPUs
	s.Workers, s.Quota = decoded.Workers, decoded.Quota.value
	r.Sample = s
	return nil
}

// sampleFields shadows the parts of a sample that are allocated while it is decoded.
type sampleFields struct {
	sample.Sample
	Pools   list[sample.Pool]      `cbor:"Pools"`
	Loads   list[sample.Load]      `cbor:"Loads"`
	Locks   list[sample.Lock]      `cbor:"Locks"`
	CPUs    list[sample.CPU]       `cbor:"CPUs"`
	Workers list[sample.Worker]    `cbor:"Workers"`
	Quota   optional[sample.Quota] `cbor:"Quota"`
}

// list decodes each row over unknown values.
type list[T any] []T

func (l *list[T]) UnmarshalCBOR(data []byte) error {
	var items []cbor.RawMessage
	if err := decoding.Unmarshal(data, &items); err != nil {
		return err
	}
	unknown := sample.NewUnknown[T]()
	for i, item := range items {
		*l = append(*l, unknown)
		if err := decoding.Unmarshal(item, &(*l)[i]); err != nil {
			return err
		}
	}
	return nil
}

// optional decodes null, or a struct over unknown values.
type optional[T any] struct{ value *T }

func (o *optional[T]) UnmarshalCBOR(data []byte) error {
	o.value = new(sample.NewUnknown[T]())
	return decoding.Unmarshal(data, &o.value)
}
