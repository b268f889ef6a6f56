package memory

import (
	"encoding/json"
	"fmt"

	fastjson "github.com/segmentio/encoding/json"
)

// Encode returns a record as it is stored. The format is encoding/json's: the faster library, which
// only reads, spells some values its own way.
func Encode(record any) ([]byte, error) { return json.Marshal(record) }

// Decode reads a stored record. One that is absent is zero.
func Decode[T any](data []byte) (record T, err error) {
	if data == nil {
		return record, nil
	}
	if err := fastjson.Unmarshal(data, &record); err != nil {
		return record, fmt.Errorf("decode a stored %T: %w", record, err)
	}
	return record, nil
}
