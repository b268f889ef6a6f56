package bolt

import (
	"bytes"
	"cmp"
	"context"

	"go.etcd.io/bbolt"

	"bobbin/internal/chat"
	"bobbin/memory"
)

// A search goes in stretches of whole threads, so that turns do not wait for an erasure. One ends after
// searching so many bytes, or finding threads of so many, which an erasure must decode and rewrite.
const searchedBytes, foundBytes = 8 << 20, 256 << 10

// Search implements memory.Store.
func (s *Store) Search(ctx context.Context, platform string, clue memory.Clue) (found []chat.Thread, _ error) {
	err := s.search(ctx, platform, clue, func(suspects []chat.Thread) error {
		found = append(found, suspects...)
		return nil
	})
	return found, err
}

// search visits what each stretch finds, outside any transaction.
func (s *Store) search(ctx context.Context, platform string, clue memory.Clue, visit func([]chat.Thread) error) error {
	defer s.readAhead()()
	prefix := []byte(platform + "/")
	for from := prefix; from != nil; {
		var suspects []chat.Thread
		err := s.db.View(func(tx *bbolt.Tx) (err error) {
			suspects, from, err = searchStretch(tx, prefix, from, clue)
			return err
		})
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if err := visit(suspects); err != nil {
			return err
		}
	}
	return nil
}

// searchStretch also returns where the next stretch begins, or nil.
func searchStretch(tx *bbolt.Tx, prefix, from []byte, clue memory.Clue) (suspects []chat.Thread, next []byte, _ error) {
	var thread []byte
	var searched, found, size int
	var suspect bool
	for key, data := range scan(tx.Bucket(threads), prefix, from) {
		owner, tagged, _ := bytes.Cut(key, []byte{0})
		if !bytes.Equal(owner, thread) {
			if searched >= searchedBytes || found >= foundBytes {
				return suspects, bytes.Clone(key), nil
			}
			thread, size, suspect = owner, 0, false
		}
		if tagged[0] == fileTag { // large, and reached through its entry
			continue
		}
		searched, size = searched+len(data), size+len(data)
		if !suspect && clue.In(data) {
			h, err := loadHead(tx, string(thread))
			if err != nil {
				return nil, nil, err
			}
			suspects, suspect = append(suspects, h.Thread), true
		}
		if suspect {
			found, size = found+size, 0
		}
	}
	return suspects, nil, nil
}
