package bolt

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"go.etcd.io/bbolt"

	"bobbin/internal/chat"
	"bobbin/memory"
)

// version is the format of the file. A change that an older file does not satisfy raises it, and
// comes with a migration in prepare.
const version = "1"

// The buckets. Records are JSON, and numbers in keys are eight big-endian bytes.
var (
	meta = []byte("meta") // "version"
	// threads holds, under each thread's key and a tag, everything about that thread. Being
	// neighbours, the records of a short thread cost a commit one page.
	threads    = []byte("threads")
	unfinished = []byte("unfinished") // thread key → nothing
	active     = []byte("active")     // hour of the thread's last input, thread key → nothing
	names      = []byte("names")      // an input's name → when it was stored
	meters     = []byte("meters")     // name → memory.Meter
	values     = []byte("values")     // key → text
)

// The tags within a thread.
const (
	entryTag = 'e' // and a number → memory.Entry
	fileTag  = 'f' // and a message's id, a 0 and an attachment's id → memory.File
	headTag  = 'h' // → head
	inputTag = 'i' // and a number → memory.Input
	stateTag = 's' // → memory.State
)

// head is the part of a thread that Enqueue writes, whoever holds the lease.
type head struct {
	Thread chat.Thread   `json:"thread"`
	Active time.Time     `json:"active"` // its last input
	Intake memory.Intake `json:"intake"`
}

var errFormat = errors.New("this version of Bobbin cannot read it")

// prepare sets up a new file, or checks that an existing one is ours.
func prepare(tx *bbolt.Tx) error {
	if bucket := tx.Bucket(meta); bucket != nil {
		if found := bucket.Get([]byte("version")); string(found) != version {
			return fmt.Errorf("%w: it has format %q, not %q; upgrade Bobbin, or change store.path", errFormat, found, version)
		}
	} else if first, _ := tx.Cursor().First(); first != nil {
		return fmt.Errorf("%w: it belongs to another program; change store.path", errFormat)
	}
	for _, name := range [][]byte{meta, threads, unfinished, active, names, meters, values} {
		if _, err := tx.CreateBucketIfNotExists(name); err != nil {
			return err
		}
	}
	return tx.Bucket(meta).Put([]byte("version"), []byte(version))
}

func loadHead(tx *bbolt.Tx, thread string) (head, error) {
	return memory.Decode[head](tx.Bucket(threads).Get(keyOf(thread, headTag)))
}

// keyOf returns the key of a thread's record, or with no tag the prefix of all its records.
func keyOf(thread string, tag ...byte) []byte { return slices.Concat([]byte(thread), []byte{0}, tag) }

func fileKey(thread string, message chat.MessageID, id string) []byte {
	return slices.Concat(keyOf(thread, fileTag), []byte(message), []byte{0}, []byte(id))
}

func numbered(prefix []byte, n uint64) []byte {
	return binary.BigEndian.AppendUint64(slices.Clip(prefix), n)
}

func seqOf(key []byte) uint64 { return binary.BigEndian.Uint64(key[len(key)-8:]) }

// hour returns a time as a key. It is coarse so that a busy thread seldom moves in the index.
func hour(t time.Time) []byte { return numbered(nil, uint64(max(0, t.Unix()/3600))) }

func activeKey(h head) []byte { return append(hour(h.Active), h.Thread.Key()...) }

// scan yields the pairs that have a prefix, starting at from if that is not nil.
func scan(b *bbolt.Bucket, prefix, from []byte) iter.Seq2[[]byte, []byte] {
	if from == nil {
		from = prefix
	}
	return func(yield func(key, value []byte) bool) {
		c := b.Cursor()
		for k, v := c.Seek(from); k != nil && bytes.HasPrefix(k, prefix) && yield(k, v); {
			k, v = c.Next()
		}
	}
}

func put[T any](b *bbolt.Bucket, key []byte, record T) error {
	data, err := memory.Encode(record)
	if err != nil {
		return err
	}
	return b.Put(key, data)
}
