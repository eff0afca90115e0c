package sample

import "reflect"

// NewUnknown returns a struct of this package in which every Count and Nanos is Unknown. It uses
// reflection, so callers keep the result as a template.
func NewUnknown[T any]() (row T) {
	setUnknown(reflect.ValueOf(&row).Elem())
	return row
}

func setUnknown(value reflect.Value) {
	switch {
	case value.Type() == reflect.TypeFor[Count](), value.Type() == reflect.TypeFor[Nanos]():
		value.SetInt(Unknown)
	case value.Kind() == reflect.Struct:
		for _, field := range value.Fields() {
			setUnknown(field)
		}
	case value.Kind() == reflect.Array:
		for i := range value.Len() {
			setUnknown(value.Index(i))
		}
	}
}
