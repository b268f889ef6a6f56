// Package bobbin_test checks the repository as a whole: its imports, its docs and its Compose file.
package bobbin_test

import (
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

// layers has every package, from the top down. None imports one from a layer above its own.
// A name that ends in / stands for all that are below that folder.
var layers = [][]string{
	{"examples/", "internal/sim", "internal/sim/", "internal/console/browser", "memory/storetest"}, // no part of the product
	{"cmd/bot"},
	{"internal/cluster", "internal/console", "internal/control", "internal/doctor", "internal/eval", "internal/export", "internal/metrics", "internal/setup"},
	{"agent"},
	{"internal/docs", "internal/facts", "internal/journal", "internal/reply", "internal/schedule", "tools", "tools/"},
	{"memory", "memory/"},
	{"adapters/", "internal/catchup"},
	{"internal/extract", "internal/search"},
	{"internal/access", "internal/chat", "internal/config", "internal/llm", "internal/markdown"},
	{"internal/cache", "internal/lenient", "internal/links", "internal/pace", "internal/phrase", "internal/schedule/cron", "internal/secret", "internal/socket"},
}

// importers says which packages alone may import those whose path begins so. The longest beginning
// decides, and nil is any package. Every library is here.
var importers = map[string][]string{
	"bobbin/":                 nil,
	"bobbin/adapters/":        {"cmd/bot"},
	"bobbin/adapters/web":     {"cmd/bot", "internal/console"},
	"bobbin/memory/":          {"cmd/bot"},
	"bobbin/internal/cluster": {"cmd/bot"},

	"github.com/slack-go/":             {"adapters/slack"},
	"github.com/bwmarrin/":             {"adapters/discord"},
	"github.com/gorilla/websocket":     {"adapters/slack", "adapters/discord", "internal/socket"},
	"github.com/sashabaranov/":         {"internal/llm"},
	"go.etcd.io/bbolt":                 {"memory/bolt", "internal/search"}, // the index has files of its own
	"github.com/jackc/":                {"memory/postgres"},
	"github.com/modelcontextprotocol/": {"tools/mcp"},
	"github.com/google/jsonschema-go":  {"tools", "tools/mcp"},
	"code.dny.dev/ssrf":                {"tools"},
	"github.com/blevesearch/":          {"internal/search"},
	"codeberg.org/readeck/":            {"internal/extract"},
	"github.com/JohannesKaufmann/":     {"internal/extract"},
	"github.com/klippa-app/":           {"internal/extract"},
	"github.com/tetratelabs/wazero":    {"internal/extract"},
	"github.com/yuin/goldmark":         {"internal/markdown", "internal/docs", "internal/console"},
	"github.com/rivo/uniseg":           {"internal/markdown"},
	"github.com/netresearch/go-cron":   {"internal/schedule/cron"},
	"github.com/pelletier/go-toml":     {"internal/config", "internal/eval"},
	"github.com/prometheus/":           {"internal/metrics"},
	"github.com/alecthomas/kong":       {"cmd/bot"},
	"github.com/segmentio/encoding":    nil,
	"golang.org/x/":                    nil,
}

// layerOf returns -1 for a package that has none.
func layerOf(pkg string) int {
	return slices.IndexFunc(layers, func(layer []string) bool {
		return slices.ContainsFunc(layer, func(name string) bool {
			return name == pkg || strings.HasSuffix(name, "/") && strings.HasPrefix(pkg, name)
		})
	})
}

// objection returns why a package may not have an import, or "".
func objection(pkg, imported string) string {
	root, _, _ := strings.Cut(imported, "/")
	longest := ""
	for beginning := range importers {
		if strings.HasPrefix(imported, beginning) && len(beginning) > len(longest) {
			longest = beginning
		}
	}
	switch own, allowed := layerOf(pkg), importers[longest]; {
	case own == 0, root != "bobbin" && !strings.Contains(root, "."): // the latter is the standard library
	case longest == "":
		return "the library has no place in importers"
	case root == "bobbin" && layerOf(strings.TrimPrefix(imported, "bobbin/")) < own:
		return "that is not in this layer or a lower one"
	case allowed != nil && !slices.Contains(allowed, pkg):
		return fmt.Sprint("only these may: ", allowed)
	}
	return ""
}

// It reads the files of every system, whatever their build tags. Tests may import anything.
func TestImportsPointOneWay(t *testing.T) {
	err := fs.WalkDir(os.DirFS("."), ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case d.IsDir() && name != "." && (d.Name()[0] == '.' || d.Name() == "testdata"):
			return fs.SkipDir
		case path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		if layerOf(path.Dir(name)) < 0 {
			t.Errorf("%s: give its package a place in layers", name)
			return nil
		}
		for _, spec := range file.Imports {
			if why := objection(path.Dir(name), strings.Trim(spec.Path.Value, `"`)); why != "" {
				t.Errorf("%s imports %s, but %s", name, spec.Path.Value, why)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

// The tables may change, but not so as to allow any of these.
func TestTheLayoutForbids(t *testing.T) {
	for pkg, forbidden := range map[string][]string{
		"adapters/slack":   {"bobbin/agent", "bobbin/memory", "bobbin/memory/bolt", "bobbin/tools", "bobbin/adapters/discord", "bobbin/internal/cluster"},
		"agent":            {"bobbin/adapters/slack", "bobbin/adapters/web", "bobbin/memory/bolt", "bobbin/internal/cluster", "github.com/sashabaranov/go-openai"},
		"tools":            {"bobbin/agent", "bobbin/memory/postgres", "github.com/modelcontextprotocol/go-sdk/mcp"},
		"memory":           {"bobbin/adapters/slack", "go.etcd.io/bbolt", "github.com/jackc/pgx/v5"},
		"internal/chat":    {"bobbin/memory", "github.com/slack-go/slack", "example.com/unlisted"},
		"internal/console": {"bobbin/memory/bolt", "bobbin/internal/console/browser"},
		"cmd/bot":          {"bobbin/internal/sim/slacksim", "bobbin/memory/storetest", "github.com/bwmarrin/discordgo"},
	} {
		for _, imported := range forbidden {
			if objection(pkg, imported) == "" {
				t.Errorf("%s may import %s", pkg, imported)
			}
		}
	}
}
