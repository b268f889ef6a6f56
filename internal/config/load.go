package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxFileBytes is the largest file that is read.
const MaxFileBytes = 1 << 20

// Load reads the file at path over the defaults, completes it from the environment and checks it.
// An empty path means config.toml, which need not exist. An error is one line that gives the file,
// line, key and fix, and never a secret.
func Load(path string, getenv func(string) (string, bool)) (Config, error) {
	return newLoader(cmp.Or(path, DefaultFile), getenv).load(path != "")
}

// Lint is Load for a place that lacks the secrets, such as CI. It returns the names of the ${NAME}s
// that are not set, and leaves the values that need them unchecked: the Config must not be run.
func Lint(path string, getenv func(string) (string, bool)) (_ Config, unset []string, _ error) {
	l := newLoader(cmp.Or(path, DefaultFile), getenv)
	l.gaps = &gaps{keys: map[string]bool{}}
	c, err := l.load(path != "")
	slices.Sort(l.gaps.variables)
	return c, slices.Compact(l.gaps.variables), err
}

func (l *loader) load(mustExist bool) (Config, error) {
	var err error
	switch l.text, err = read(l.path); {
	case errors.Is(err, fs.ErrNotExist) && mustExist:
		return Config{}, fmt.Errorf("%s: no such config file; check the path, or leave out --config to use the defaults", l.path)
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return Config{}, fmt.Errorf("reading the config: %w", err)
	}
	return l.parse()
}

// LintText is Lint for a config that is not yet a file, with no variable set.
func LintText(text []byte) (Config, error) {
	l := newLoader(DefaultFile, func(string) (string, bool) { return "", false })
	l.text, l.gaps = text, &gaps{keys: map[string]bool{}}
	return l.parse()
}

func (l *loader) parse() (Config, error) {
	c := Default()
	if l.decode(&c); l.err == nil {
		l.settle(&c)
	}
	if l.err != nil {
		return Config{}, l.err
	}
	slices.Sort(l.secrets)
	c.Secrets = slices.Compact(l.secrets)
	return c, nil
}

// read returns a file's text as UTF-8, with plain newlines so that a prompt is the same from any editor.
func read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), MaxFileBytes+1))
	if len(text) > MaxFileBytes {
		return nil, fmt.Errorf("%s is over 1 MiB; check that it is the right file", path)
	}
	return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), err
}

// loader is the state of reading one file. It keeps the first error, so that rules can follow one another unguarded.
type loader struct {
	path   string
	folder string // where relative paths start
	text   []byte
	root   field                       // what the file as a whole must fit
	getenv func(string) (string, bool) // nil: ${NAME} is plain text

	entries    map[string]entry  // by key: what the file says, with ${NAME} filled in
	variables  map[string]string // by key: the environment variable that stood in for an empty value
	gaps       *gaps             // nil unless variables may be unset
	secrets    []string
	namesGroup bool // some list of people names a group or a role
	costLimit  key  // a limit that needs prices, if one is set
	err        error
}

func newLoader(path string, getenv func(string) (string, bool)) *loader {
	return &loader{path: path, folder: filepath.Dir(path), root: root(), getenv: getenv, entries: map[string]entry{}, variables: map[string]string{}}
}

// decode lays the file over c. The decoder knows neither lines of values nor fixes, so each entry
// is first held against its field, and has ${NAME} filled in, in the text that the decoder gets.
func (l *loader) decode(c any) {
	var filled []byte
	copied := 0
	for _, e := range l.outline() {
		if text := l.rewrite(&e); text != "" {
			filled = append(append(filled, l.text[copied:e.start]...), text...)
			copied = e.end
		}
		if l.err != nil {
			return
		}
		l.entries[e.key.String()] = e
	}
	if l.err != nil {
		return
	}
	filled = append(filled, l.text[copied:]...)
	err := toml.NewDecoder(bytes.NewReader(filled)).DisallowUnknownFields().Decode(c)
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := bad.Position()
		l.failSyntax(line, bad.Error())
	} else if err != nil {
		l.err = fmt.Errorf("%s: %w", l.path, err)
	}
}

// rewrite holds an entry against its field, and returns the text that the decoder needs in its place, if any.
func (l *loader) rewrite(e *entry) string {
	f := l.fieldFor(*e)
	changed := l.getenv != nil && l.expand(e, f)
	if f.id && f.typ.Kind() == reflect.String && e.kind == unstable.Integer {
		e.kind, changed = kindString, true
	}
	if f.typ == reflect.TypeFor[Models]() && e.kind == kindString && len(e.key) > 1 { // model = "name", in a profile or [memory]
		l.entries[e.key.at("name").String()] = *e
		return "{ name = " + literal(e.value, l.text[e.start:e.end]) + " }"
	}
	if l.checkKind(*e, f); !changed {
		return ""
	}
	return literal(e.value, l.text[e.start:e.end])
}

// fail records what is wrong with a key, and where its value came from: a variable, its line, or
// for a key that is missing, the line of its table.
func (l *loader) fail(k key, format string, args ...any) {
	if l.unknown(k) {
		return
	}
	place := l.path
	for outer := k; len(outer) > 0; outer = outer.parent() {
		if e, ok := l.entries[outer.String()]; ok {
			place = l.place(l.lineAt(e.start))
			break
		}
	}
	if name, ok := l.variables[k.String()]; ok {
		place = "environment variable " + name
	}
	l.failAt(place, k, fmt.Sprintf(format, args...))
}

// failEntry is fail for an entry that is still being read.
func (l *loader) failEntry(e entry, format string, args ...any) {
	l.failAt(l.place(l.lineAt(e.start)), e.key, fmt.Sprintf(format, args...))
}

// failName is fail for a key whose name is not shown, as it may have been pasted together with its secret.
func (l *loader) failName(k key, problem string) {
	l.failEntry(entry{key: k.parent(), start: l.entries[k.String()].start}, "%s", problem)
}

func (l *loader) failAt(place string, k key, problem string) {
	if len(k) > 0 {
		place += ": " + k.String()
	}
	l.err = cmp.Or(l.err, fmt.Errorf("%s: %s", place, problem))
}

func (l *loader) place(line int) string { return fmt.Sprintf("%s:%d", l.path, line) }

func (l *loader) lineAt(offset int) int { return 1 + bytes.Count(l.text[:offset], []byte("\n")) }

// given tells whether the file gives k a value other than "".
func (l *loader) given(k key) bool {
	e, ok := l.entries[k.String()]
	return ok && (e.kind != kindString || e.value != "")
}
