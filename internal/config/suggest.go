package config

import (
	"reflect"
	"strings"
)

// suggest returns the fix for an entry that table has no key for.
func (l *loader) suggest(e entry, table field) string {
	name := strings.ReplaceAll(strings.ToLower(e.key.name()), "-", "_")
	near, gap := nearest(name, table)
	homes := homesOf(name, e.kind == kindTable, nil, l.root)
	switch {
	case gap <= 1, strings.HasSuffix(name, "_"+near), gap <= len(name)/3 && len(homes) == 0:
		return "did you mean " + near + "?"
	case len(homes) > 0 && e.kind == kindTable:
		return "did you mean [" + strings.Join(homes, "."+name+"] or [") + "." + name + "]?"
	case len(homes) > 0:
		return "move it under [" + strings.Join(homes, "] or [") + "]"
	default:
		return "remove it, or use one of " + table.names()
	}
}

func nearest(name string, table field) (near string, gap int) {
	gap = maxKeyBytes
	for _, f := range table.fields() {
		if d := distance(name, f.name); d < gap {
			near, gap = f.name, d
		}
	}
	return near, gap
}

// homesOf lists the tables below k that hold a table, or else a plain key, of that name.
func homesOf(name string, isTable bool, k key, table field) (homes []string) {
	if table.typ.Kind() == reflect.Map {
		k, table = k.at("NAME"), field{typ: table.typ.Elem()}
	}
	for _, f := range table.fields() {
		holdsKeys := f.typ.Kind() == reflect.Map || len(f.fields()) > 0
		if f.name == name && holdsKeys == isTable && len(k) > 0 {
			homes = append(homes, k.String())
		}
		homes = append(homes, homesOf(name, isTable, k.at(f.name), f)...)
	}
	return homes
}

// distance counts the letters to add, drop, change or swap to turn a into b.
func distance(a, b string) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			switch {
			case i == 0 || j == 0:
				d[i][j] = i + j
			case a[i-1] == b[j-1]:
				d[i][j] = d[i-1][j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				d[i][j] = 1 + min(d[i-1][j], d[i][j-1], d[i-2][j-2])
			default:
				d[i][j] = 1 + min(d[i-1][j], d[i][j-1], d[i-1][j-1])
			}
		}
	}
	return d[len(a)][len(b)]
}
