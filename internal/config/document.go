package config

import "reflect"

// Document is a TOML file, other than the config, that has been decoded.
type Document struct{ loader *loader }

// Decode reads a file as strictly as the config, and with the same help in its errors. ${NAME} is
// plain text in it.
func Decode[T any](path string, into *T) (_ Document, err error) {
	l := newLoader(path, nil)
	l.root = field{typ: reflect.TypeFor[T]()}
	if l.text, err = read(path); err != nil {
		return Document{}, err
	}
	l.decode(into)
	return Document{l}, l.err
}

// Key is the path to a value in a Document.
type Key struct{ key key }

// At returns the key of a name in a table.
func (k Key) At(name string) Key { return Key{k.key.at(name)} }

// Item returns the key of an item of a list, counted from 0.
func (k Key) Item(index int) Key { return Key{k.key.item(index)} }

// Fail records what is wrong with a value, unless something else is wrong already.
func (d Document) Fail(k Key, format string, args ...any) {
	d.loader.fail(k.key, format, args...)
}

// Err returns the first failure, with its file, line and key.
func (d Document) Err() error { return d.loader.err }
