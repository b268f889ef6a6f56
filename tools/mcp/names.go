package mcp

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const (
	maxName   = 64
	maxPrefix = 32
)

var (
	unsafeRunes = regexp.MustCompile(`[^A-Za-z0-9_-]+`)
	letterFirst = regexp.MustCompile(`^[A-Za-z]`)
)

// namer names one server's tools. A name depends on the config alone, and never on what else a
// server lists or on which came up first, so a stored call always means the same tool.
type namer struct {
	server, prefix string
	rivals         []string // the prefixes of other servers, where they could make the same name
	reserved       []string
}

func newNamer(server string, servers, reserved []string) namer {
	n := namer{server: server, prefix: prefixOf(server), reserved: reserved}
	for _, other := range servers {
		if prefix := prefixOf(other); other != server && strings.HasPrefix(prefix, n.prefix) {
			n.rivals = append(n.rivals, prefix)
		}
	}
	return n
}

func prefixOf(server string) string {
	prefix := unsafeRunes.ReplaceAllString(server, "_")
	if !letterFirst.MatchString(prefix) {
		prefix = "mcp_" + prefix
	}
	return prefix[:min(len(prefix), maxPrefix)] + "_"
}

// name returns server_tool, with a hash of both if that had to be altered or could be another's.
func (n namer) name(tool string) string {
	name := n.prefix + unsafeRunes.ReplaceAllString(tool, "_")
	contested := slices.ContainsFunc(n.rivals, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	if name == n.prefix+tool && len(name) <= maxName && !contested && !slices.Contains(n.reserved, name) {
		return name
	}
	sum := sha256.Sum256([]byte(n.server + "\x00" + tool))
	suffix := fmt.Sprintf("_%x", sum[:4])
	return name[:min(len(name), maxName-len(suffix))] + suffix
}
