package memory

import (
	"fmt"

	"github.com/segmentio/encoding/json"
)

// Encode returns a record as it is stored.
func Encode(record any) ([]byte, error) { return json.Marshal(record) }

// Decode reads a stored record. One that is absent is zero.
func Decode[T any](data []byte) (record T, err error) {
	if data == nil {
		return record, nil
	}
	if err := json.Unmarshal(data, &record); err != nil {
		return record, fmt.Errorf("decode a stored %T: %w", record, err)
	}
	return record, nil
}

// Spelling returns the bytes that a stored record holds if one of its strings ends with a text.
func Spelling(text string) []byte {
	quoted, _ := json.Marshal(text) // any string can be
	return quoted[1:]
}
