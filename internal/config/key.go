package config

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// key is the path to a value: names, and "[n]" for the nth item of a list, counted from 1.
type key []string

var (
	plainName = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)
	itemName  = regexp.MustCompile(`^\[[0-9]+\]$`)
)

func (k key) at(name string) key { return append(slices.Clip(k), name) }

func (k key) item(index int) key { return k.at("[" + strconv.Itoa(index+1) + "]") }

func (k key) parent() key { return k[:len(k)-1] }

func (k key) name() string { return k[len(k)-1] }

func (k key) String() string {
	var out strings.Builder
	for _, name := range k {
		switch {
		case itemName.MatchString(name):
			out.WriteString(name)
		case plainName.MatchString(name):
			out.WriteString("." + name)
		default:
			out.WriteString("." + strconv.Quote(name))
		}
	}
	return strings.TrimPrefix(out.String(), ".")
}
