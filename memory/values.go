package memory

import (
	"context"
	"strings"
	"time"
)

// Values keeps small records that belong to no thread. A key that is not set has the value "", and
// to set "" is to delete.
type Values interface {
	Get(ctx context.Context, key string) (string, error)
	Set(ctx context.Context, key, value string) error
	// Update replaces a value with what change makes of it, atomically. change may be called more
	// than once. Its error, which Update returns, leaves the value as it was.
	Update(ctx context.Context, key string, change func(old string) (string, error)) error
	// Scan returns, in the order of their keys, the values in a span.
	Scan(ctx context.Context, s Span) ([]Value, error)
}

// Value is a key with its value.
type Value struct{ Key, Text string }

// Span selects values.
type Span struct {
	Prefix  string
	After   string // if it is set, only those that follow it in the order of the scan
	Holding Clue   // in their text
	Reverse bool
	Limit   int // 0: all
}

// LogPrefix begins the keys of values that expire as threads do. They are JSON, and hold ids but
// nobody's words or name, since erasure leaves them.
const LogPrefix = "log/"

// LogKey returns the key of a record of some kind of event. Those of one kind sort by their time.
func LogKey(kind string, at time.Time, id string) string {
	return LogPrefix + kind + "/" + at.UTC().Format(LogTime) + "/" + id
}

// EachExpired visits, for each kind of record in the log, the range of the keys from before a time.
func EachExpired(ctx context.Context, values Values, before time.Time, visit func(from, end string) error) error {
	for next := (Span{Prefix: LogPrefix, Limit: 1}); ; {
		first, err := values.Scan(ctx, next)
		if err != nil || len(first) == 0 {
			return err
		}
		kind, _, _ := strings.Cut(strings.TrimPrefix(first[0].Key, LogPrefix), "/")
		from := LogPrefix + kind + "/"
		if err := visit(from, LogKey(kind, before, "")); err != nil {
			return err
		}
		next.After = from + "\xff"
	}
}

// Logged returns the time in a log key, and whether the key is one.
func Logged(key string) (time.Time, bool) {
	if rest, ok := strings.CutPrefix(key, LogPrefix); ok {
		for part := range strings.SplitSeq(rest, "/") {
			if at, err := time.Parse(LogTime, part); err == nil {
				return at, true
			}
		}
	}
	return time.Time{}, false
}

// LogTime is how a log key spells its time.
const LogTime = "2006-01-02T15:04:05.000000"

// ErasedKey holds, in RFC 3339, when a person was last erased. who is as chat.Thread.Who has it.
func ErasedKey(who string) string { return "erased/" + who }

// UpdateRecord is Values.Update for a value that is JSON. A key that is not set has the zero record,
// and one whose record encodes as {} is deleted.
func UpdateRecord[T any](ctx context.Context, values Values, key string, change func(*T) error) error {
	return values.Update(ctx, key, func(stored string) (string, error) {
		record, err := RecordOf[T](stored)
		if err == nil {
			err = change(&record)
		}
		if err != nil {
			return "", err
		}
		data, err := Encode(record)
		if string(data) == "{}" {
			return "", nil
		}
		return string(data), err
	})
}

// RecordOf decodes a value. One that is not set is the zero record.
func RecordOf[T any](value string) (record T, _ error) {
	if value == "" {
		return record, nil
	}
	return Decode[T]([]byte(value))
}
