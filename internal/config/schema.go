package config

import (
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// field is the place in Config that a key names.
type field struct {
	name   string
	typ    reflect.Type
	public bool // the model sees it
	id     bool // it holds ids, which may be written as numbers
}

func root() field { return field{typ: reflect.TypeFor[Config]()} }

// fields lists the keys of a table that has fixed ones.
func (f field) fields() (all []field) {
	if f.typ.Kind() != reflect.Struct {
		return nil
	}
	for _, sf := range reflect.VisibleFields(f.typ) {
		if name, _, _ := strings.Cut(sf.Tag.Get("toml"), ","); name != "" && name != "-" {
			mark := sf.Tag.Get("config")
			all = append(all, field{name: name, typ: sf.Type, public: mark == "public", id: mark == "id"})
		}
	}
	return all
}

func (f field) child(name string) (field, bool) {
	switch f.typ.Kind() {
	case reflect.Interface:
		return f, true
	case reflect.Map, reflect.Slice:
		item := field{typ: f.typ.Elem(), public: f.public, id: f.id}
		if f.typ.Kind() == reflect.Slice && !itemName.MatchString(name) {
			return item.child(name) // as a [[table]] header has it, with no number
		}
		return item, true
	default:
		all := f.fields()
		if i := slices.IndexFunc(all, func(c field) bool { return c.name == name }); i >= 0 {
			return all[i], true
		}
		return f, false
	}
}

// fieldAt returns the field that k names, or else false and the last table on the way to it.
func (l *loader) fieldAt(k key) (field, bool) {
	f, ok := l.root, true
	for i := 0; ok && i < len(k); i++ {
		f, ok = f.child(k[i])
	}
	return f, ok
}

// fieldFor returns an entry's field. Unlike the decoder it minds case, so that Name cannot overwrite name.
func (l *loader) fieldFor(e entry) field {
	f, ok := l.fieldAt(e.key)
	if !ok {
		l.failEntry(e, "unknown key; %s", l.suggest(e, f))
	}
	return f
}

// kind returns the kind of TOML value that the field takes, and how to write one at k.
func (f field) kind(k key) (unstable.Kind, string) {
	header := slices.DeleteFunc(slices.Clone(k), itemName.MatchString).String()
	switch kind := f.typ.Kind(); {
	case kind == reflect.String:
		return kindString, "text in quotes"
	case kind == reflect.Int:
		return unstable.Integer, "a whole number without quotes"
	case kind == reflect.Float64:
		return unstable.Float, "a number without quotes or a currency sign, such as 2.5"
	case kind == reflect.Bool:
		return unstable.Bool, "true or false without quotes"
	case kind == reflect.Slice && f.typ.Elem().Kind() == reflect.Struct:
		return kindList, "a list of tables; start each with [[" + header + "]], in double brackets"
	case kind == reflect.Slice:
		return kindList, `a list in square brackets, such as ["a", "b"]`
	case len(f.fields()) > 0:
		return kindTable, "a table, [" + header + "], with some of the keys " + f.names()
	default:
		return kindTable, "a table; write [" + header + "] above its keys"
	}
}

func (f field) names() string {
	var names []string
	for _, c := range f.fields() {
		names = append(names, c.name)
	}
	return strings.Join(names, ", ")
}

func (l *loader) checkKind(e entry, f field) {
	switch f.typ {
	case reflect.TypeFor[any]():
	case reflect.TypeFor[Duration]():
		if err := new(Duration).UnmarshalText([]byte(e.value)); err != nil {
			l.failEntry(e, "%v", err)
		}
	default:
		if kind, form := f.kind(e.key); e.kind != kind && (kind != unstable.Float || e.kind != unstable.Integer) {
			l.failEntry(e, "must be %s", form)
		}
	}
}
