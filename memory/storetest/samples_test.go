package storetest

import (
	"reflect"
	"testing"
	"time"
)

func TestSamplesUseEveryStoredField(t *testing.T) {
	used := map[string]bool{}
	for _, sample := range []any{SampleState(), SampleEntries(), SampleFile(), SampleInput()} {
		visit(reflect.ValueOf(sample), used)
	}
	for field, ok := range used {
		if !ok {
			t.Errorf("no sample sets %s", field)
		}
	}
}

func visit(v reflect.Value, used map[string]bool) {
	switch v = reflect.Indirect(v); {
	case v.Kind() == reflect.Slice:
		for i := range v.Len() {
			visit(v.Index(i), used)
		}
	case v.Kind() == reflect.Struct && v.Type() != reflect.TypeFor[time.Time]():
		for field, value := range v.Fields() {
			if name := v.Type().String() + "." + field.Name; field.Tag.Get("json") != "-" {
				used[name] = used[name] || !value.IsZero()
				visit(value, used)
			}
		}
	}
}
