package search

import (
	"bufio"
	"compress/gzip"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"io"
	"math"
	"os"
	"time"
)

// key stands for a text as one model embeds it.
type key [16]byte

func keyOf(model, text string) key {
	sum := sha256.Sum256([]byte(model + "\x00" + text))
	return key(sum[:16])
}

// vector is an embedding at one signed byte a dimension, a quarter of its size.
type vector struct {
	Key    key
	Values []byte
	Length float64
	Unused time.Time // since when no passage has had its text
}

func quantize(k key, values []float32) vector {
	var largest float64
	for _, value := range values {
		largest = max(largest, math.Abs(float64(value)))
	}
	v := vector{Key: k, Values: make([]byte, len(values))}
	if largest == 0 {
		return v
	}
	for i, value := range values {
		v.Values[i] = byte(int8(math.Round(float64(value) / largest * math.MaxInt8)))
	}
	v.Length = math.Sqrt(dot(v.Values, v.Values))
	return v
}

// cosine is 0 for vectors that cannot be compared.
func (v vector) cosine(other vector) float64 {
	if len(v.Values) != len(other.Values) || v.Length*other.Length == 0 {
		return 0
	}
	return dot(v.Values, other.Values) / (v.Length * other.Length)
}

func dot(x, y []byte) float64 {
	sum := 0
	y = y[:len(x)]
	for i := range x {
		sum += int(int8(x[i])) * int(int8(y[i]))
	}
	return float64(sum)
}

// vectorFile is the cache of vectors, which is none if path is "". It is replaced whole, so that a
// second process can read it without a lock. It is in gzip's frame for the checksum alone.
type vectorFile struct {
	path     string
	writable bool
}

// load returns no vectors for a file that is missing or damaged.
func (f vectorFile) load() map[key]vector {
	none, all := map[key]vector{}, map[key]vector{}
	file, err := os.Open(f.path)
	if err != nil {
		return none
	}
	defer func() { _ = file.Close() }()
	framed, err := gzip.NewReader(file)
	if err != nil {
		return none
	}
	for in := gob.NewDecoder(framed); ; {
		var v vector
		if err := in.Decode(&v); errors.Is(err, io.EOF) {
			return all
		} else if err != nil {
			return none
		}
		all[v.Key] = v
	}
}

func (f vectorFile) save(all []vector) error {
	file, err := os.OpenFile(f.path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(file)
	framed, _ := gzip.NewWriterLevel(buffered, gzip.NoCompression) // the level is valid
	out := gob.NewEncoder(framed)
	for i := 0; i < len(all) && err == nil; i++ {
		err = out.Encode(&all[i])
	}
	if err := errors.Join(err, framed.Close(), buffered.Flush(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return os.Rename(file.Name(), f.path)
}
