package config

import (
	"maps"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
)

var (
	tableHeading = regexp.MustCompile("^ `\\[+([\\w.]+)\\]+`\n")
	keyRow       = regexp.MustCompile("(?m)^\\| (`[\\w`, ]+`) \\| ([^|]+) \\| [^|]+ \\|$")
	literalValue = regexp.MustCompile("^`([\"\\[0-9].*|true|false)`$")
	tomlExample  = regexp.MustCompile("(?s)```toml\n(.*?)```")
)

// manualKeys returns each key that docs/config.md describes, with the default of each row that does.
func manualKeys(t *testing.T) map[string][]string {
	keys := map[string][]string{}
	for _, section := range regexp.MustCompile(`(?m)^##+`).Split(contents(t, "../../docs/config.md"), -1) {
		if table := tableHeading.FindStringSubmatch(section); table != nil {
			for _, row := range keyRow.FindAllStringSubmatch(section, -1) {
				for name := range strings.SplitSeq(strings.ReplaceAll(row[1], "`", ""), ", ") {
					keys[table[1]+"."+name] = append(keys[table[1]+"."+name], row[2])
				}
			}
		}
	}
	return keys
}

// keysOf lists the keys that hold values. A model other than the first is one key, or none if it is a fallback.
func keysOf(k key, f field) (keys []string) {
	switch {
	case f.typ == reflect.TypeFor[[]Model]():
		return nil
	case f.typ.Kind() == reflect.Map && f.typ.Elem().Kind() == reflect.Struct:
		return keysOf(k.at("NAME"), field{typ: f.typ.Elem()})
	case len(f.fields()) == 0, f.typ == reflect.TypeFor[Models]() && len(k) > 1:
		return []string{k.String()}
	}
	for _, child := range f.fields() {
		keys = append(keys, keysOf(k.at(child.name), child)...)
	}
	return keys
}

func TestTheManualDescribesEveryKeyOnce(t *testing.T) {
	described := manualKeys(t)
	for _, k := range keysOf(nil, root()) {
		if n := len(described[k]); n != 1 {
			t.Errorf("docs/config.md has %d rows for %s", n, k)
		}
		delete(described, k)
	}
	if len(described) > 0 {
		t.Errorf("docs/config.md describes keys that do not exist: %s", slices.Sorted(maps.Keys(described)))
	}
}

func TestTheManualGivesTheRealDefaults(t *testing.T) {
	var text strings.Builder
	for k, defaults := range manualKeys(t) {
		if value := literalValue.FindStringSubmatch(defaults[0]); value != nil && !strings.Contains(k, "NAME") {
			text.WriteString(k + " = " + value[1] + "\n")
		}
	}
	var stated Config
	equal(t, toml.Unmarshal([]byte(text.String()), &stated), nil)
	equal(t, withoutEmptyLists(stated), Default())
}

func TestTheManualsExamplesLoad(t *testing.T) {
	pages, err := filepath.Glob("../../docs/*.md")
	equal(t, err, nil)
	for _, page := range pages {
		for _, example := range tomlExample.FindAllStringSubmatch(contents(t, page), -1) {
			if strings.HasPrefix(example[1], "[[case") { // of bot eval
				continue
			}
			if _, _, err := Lint(writeBoth(t, example[1], `{"mcpServers": {"github": {"command": "a"}}}`), env{}.lookup); err != nil {
				t.Errorf("%s: %v in\n%s", page, err, example[1])
			}
		}
	}
}
