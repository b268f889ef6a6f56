package memory

import (
	"bytes"
	"encoding/json"
)

// Clue is bytes that every wanted record holds as it is stored, so that a store can pass over the
// rest without decoding them. Unwanted records may hold it too. The zero Clue is in every record.
type Clue string

// Attachments is held by every entry that has files.
const Attachments Clue = `"files":[`

// Spelling returns what a record holds if one of its strings ends with a text.
func Spelling(text string) Clue {
	quoted, _ := json.Marshal(text) // any string can be
	return Clue(quoted[1:])
}

// In tells whether a stored record holds the clue.
func (c Clue) In(record []byte) bool { return bytes.Contains(record, []byte(c)) }
