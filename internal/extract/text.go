package extract

import (
	"bytes"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var colours = regexp.MustCompile("\x1b\\[[0-9;:]*[mK]")

// decode reads text in the encoding that it declares, or else as UTF-8. It never guesses.
func decode(src Source) (string, error) {
	enc, name, certain := charset.DetermineEncoding(src.Data, src.Type)
	if guessed := enc == charmap.Windows1252 || enc == encoding.Nop; guessed || !certain && !src.isHTML() {
		enc, name = unicode.UTF8, "utf-8"
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(enc.NewDecoder()), src.Data)
	if err != nil {
		return "", ErrEncoding
	}
	c := count(text)
	c.broken -= bytes.Count(src.Data, []byte("\ufffd")) // those that were written so
	switch {
	case c.binary():
		return "", ErrUnsupported
	case c.broken > c.strays()+c.wide:
		return "", ErrEncoding
	case !strings.HasPrefix(name, "utf-") && utf8.Valid(src.Data) && count(src.Data).wide > c.strays():
		return "", ErrEncoding // UTF-8 that claims to be something else
	}
	text = bytes.ToValidUTF8(bytes.ReplaceAll(text, []byte{0}, nil), []byte("\ufffd"))
	return string(colours.ReplaceAll(text, nil)), nil
}

// census counts characters.
type census struct {
	all      int
	wide     int // beyond ASCII
	broken   int // could not be decoded
	controls int // of no use in a terminal or a document, nulls among them
	nulls    int
}

func count(text []byte) (c census) {
	for _, r := range string(text) {
		c.all++
		switch {
		case r == utf8.RuneError:
			c.broken++
		case r >= utf8.RuneSelf:
			c.wide++
		case r == 0:
			c.nulls++
			c.controls++
		case r < '\a', r > '\r' && r < ' ' && r != '\x1b':
			c.controls++
		}
	}
	return c
}

// strays is how many bad characters a text may have by accident.
func (c census) strays() int { return 2 + c.all/1000 }

// binary knows raw data by its nulls, and compressed data by its controls among bad bytes.
// Controls alone may be separators.
func (c census) binary() bool {
	return c.nulls > 1+c.all/100 || c.broken > 0 && c.controls > 1+c.all/25
}
