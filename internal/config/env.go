package config

import (
	"bytes"
	"encoding/json"
	"reflect"
	"regexp"
	"strings"
)

// reference matches the escape $${, a ${NAME}, or the start of one that is malformed.
var reference = regexp.MustCompile(`\$\$\{|\$\{([A-Za-z_]\w*\})?`)

// expand fills in each ${NAME} in a string, and tells whether that changed it. What it fills in is not read again.
func (l *loader) expand(e *entry, f field) bool {
	written := e.value
	e.value = reference.ReplaceAllStringFunc(written, func(ref string) string {
		switch {
		case l.err != nil, ref == "$${":
			return "${"
		case f.public:
			l.failEntry(*e, "the model sees this text and may repeat it, so ${NAME} is refused here; write the text out, or $${ for a literal ${")
		case ref == "${":
			l.failEntry(*e, "write a variable as ${NAME}, in letters, digits and _, or $${ for a literal ${")
		default:
			return l.lookUp(e, strings.Trim(ref, "${}"))
		}
		return ""
	})
	if l.unknown(e.key) && f.typ == reflect.TypeFor[Duration]() {
		e.value = filler
	}
	return e.value != written
}

func (l *loader) lookUp(e *entry, name string) string {
	value, ok := l.getenv(name)
	if !ok && l.gaps != nil {
		l.gaps.keys[e.key.String()], l.gaps.variables = true, append(l.gaps.variables, name)
		return filler
	} else if !ok {
		l.failEntry(*e, "the environment variable %s is not set; set it, or remove ${%[1]s}", name)
	}
	if namesCredential(name) && name != "PWD" { // the shell's folder, not a password
		l.keep(value)
	}
	e.filled = append(e.filled, value)
	return value
}

// literal writes value as a TOML string of as many lines as the one that it replaces, so that errors keep their lines.
func literal(value string, replaced []byte) string {
	return `"""` + escape(value) + strings.Repeat("\\\n", bytes.Count(replaced, []byte("\n"))) + `"""`
}

// Quote writes text as a string of the config, in which nothing is taken for a variable.
func Quote(text string) string { return `"` + strings.ReplaceAll(escape(text), "${", "$${") + `"` }

func escape(text string) string {
	quoted, _ := json.Marshal(text) // a string always encodes, and but for DEL with TOML's own escapes
	return strings.ReplaceAll(string(quoted[1:len(quoted)-1]), "\x7f", `\u007f`)
}

// orVariable trims a value, and takes an empty one from the environment.
func (l *loader) orVariable(k key, value *string, name string) {
	if *value = strings.TrimSpace(*value); *value != "" {
		return
	}
	found, _ := l.getenv(name)
	if *value = strings.TrimSpace(found); *value != "" {
		l.variables[k.String()] = name
	} else if l.gaps != nil && namesCredential(name) {
		l.gaps.keys[k.String()] = true
	}
}

// gaps is what Lint cannot know.
type gaps struct {
	variables []string
	keys      map[string]bool // whose values would come from unset variables
}

// filler stands in for an unset variable. The decoder takes it for any text, a Duration too.
const filler = "1s"

// unknown tells whether Lint lacks the value of a key, or the one that it inherits.
func (l *loader) unknown(k key) bool {
	if l.gaps == nil || len(k) == 0 {
		return false
	}
	lacks := func(k key) bool { return l.gaps.keys[k.String()] }
	return lacks(k) || !l.given(k) && (lacks(key{"model", k.name()}) || lacks(key{"agent", k.name()}))
}
