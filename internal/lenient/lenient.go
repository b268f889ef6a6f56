// Package lenient reads the JSON that chat services send, in which a field may change its shape any day.
package lenient

import (
	"encoding/json"
	"errors"

	fastjson "github.com/segmentio/encoding/json"
)

// Decode reads data into v. A field of an unforeseen type is left empty, rather than costing the
// whole event or the whole page of history.
func Decode(data []byte, v any) error {
	if fastjson.Unmarshal(data, v) == nil {
		return nil
	}
	err := json.Unmarshal(data, v) // several times slower, but it reads on past such a field
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
		return nil
	}
	return err
}
