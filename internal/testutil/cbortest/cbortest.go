// Package cbortest compares serialized forms in tests.
package cbortest

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/fxamacker/cbor/v2"
)

// Flatten returns every scalar of a CBOR item in diagnostic notation, keyed by its path, such as
// ".Pools.0.Queued".
func Flatten(t *testing.T, data []byte) map[string]string {
	t.Helper()
	scalars := map[string]string{}
	var walk func(path string, item cbor.RawMessage)
	walk = func(path string, item cbor.RawMessage) {
		var object map[string]cbor.RawMessage
		var array []cbor.RawMessage
		if cbor.Unmarshal(item, &object) != nil && cbor.Unmarshal(item, &array) != nil {
			notation, err := cbor.Diagnose(item)
			if err != nil {
				t.Fatalf("%s: %v", path, err)
			}
			scalars[path] = notation
		}
		for key, value := range object {
			walk(path+"."+key, value)
		}
		for index, value := range array {
			walk(fmt.Sprint(path, ".", index), value)
		}
	}
	walk("", data)
	return scalars
}

// RequireTags fails t for each field reachable from structType that has no cbor tag, since renaming
// such a field would change its serialized name.
func RequireTags(t *testing.T, structType reflect.Type) {
	t.Helper()
	switch structType.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array:
		RequireTags(t, structType.Elem())
	case reflect.Struct:
		for field := range structType.Fields() {
			if !field.IsExported() {
				continue
			}
			if tag := field.Tag.Get("cbor"); !field.Anonymous && (tag == "" || tag[0] == ',') {
				t.Errorf("%v.%s has no name in a cbor tag", structType, field.Name)
			}
			RequireTags(t, field.Type)
		}
	}
}
