package search

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"time"

	"go.etcd.io/bbolt"
	berrors "go.etcd.io/bbolt/errors"
)

const (
	// wordsFolder is numbered anew whenever terms or stored fields change.
	wordsFolder = wordsPrefix + "1"
	wordsPrefix = "words-"
	lockWait    = 200 * time.Millisecond
)

// openWords opens the index in dir, or else a new one there, or else one in memory.
func openWords(dir string, log *slog.Logger) (*words, error) {
	if dir == "" {
		return startWords("")
	}
	path := filepath.Join(dir, wordsFolder)
	w, err := reopen(path)
	if errors.Is(err, berrors.ErrTimeout) {
		log.Info("another process has the search index open, so this one builds its own in memory", "folder", dir)
		return startWords("")
	}
	if err != nil && os.RemoveAll(path) == nil {
		damage := err
		if w, err = startWords(path); err == nil {
			log.Warn("the search index was damaged, and is being built again", "folder", dir, "error", damage)
		}
	}
	if err != nil {
		log.Warn("the search index cannot be saved, so it is built in memory at each start; make its folder writable", "folder", dir, "error", err)
		return startWords("")
	}
	others, _ := os.ReadDir(dir) // an old format that stays only takes up room
	for _, other := range others {
		if name := other.Name(); strings.HasPrefix(name, wordsPrefix) && name != wordsFolder {
			_ = os.RemoveAll(filepath.Join(dir, name))
		}
	}
	return w, nil
}

// reopen turns the panics and faults with which bbolt meets a damaged file into an error.
func reopen(path string) (w *words, err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("%v", p)
		}
	}()
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, err
	}
	if err := dropBrokenSegments(path); err != nil {
		return nil, err
	}
	return startWords(path)
}

// dropBrokenSegments is needed because scorch never checks a segment, and panics on a bad one later.
// It misses one that was in use, and not one that a crash left half written.
func dropBrokenSegments(path string) error {
	lock, err := bbolt.Open(filepath.Join(path, "root.bolt"), 0o600, &bbolt.Options{Timeout: lockWait})
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	files, err := os.ReadDir(path)
	for _, file := range files {
		if name := filepath.Join(path, file.Name()); filepath.Ext(name) == ".zap" && !intact(name) {
			err = errors.Join(err, os.Remove(name))
		}
	}
	return err
}

// intact tells whether a segment ends in the checksum of all that comes before.
func intact(name string) bool {
	f, err := os.Open(name)
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err != nil {
		return false
	}
	var written uint32
	sum := crc32.NewIEEE()
	_, err = io.CopyN(sum, f, info.Size()-crc32.Size)
	return err == nil && binary.Read(f, binary.BigEndian, &written) == nil && written == sum.Sum32()
}
