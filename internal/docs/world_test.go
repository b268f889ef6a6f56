package docs

import (
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"bobbin/internal/access"
	"bobbin/internal/config"
	"bobbin/internal/extract"
	"bobbin/internal/search"
	"bobbin/internal/sim"
	"bobbin/memory"
	"bobbin/tools"
)

func TestMain(m *testing.M) { sim.Main(m) }

// world is a library over the collection "handbook".
type world struct {
	t             testing.TB
	folder, cache string
	config        map[string]config.Docs
	embedder      search.Embedder
	values        memory.Values // if it is set, there are the help profiles "support" and "staff"
	library       *Library
	stop          func()
	log           sim.Output
}

func newWorld(t testing.TB, files map[string]string) *world {
	w := &world{t: t, folder: t.TempDir(), cache: filepath.Join(t.TempDir(), "index"), config: map[string]config.Docs{}}
	w.publish(w.folder, "", "")
	for name, text := range files {
		w.write(name, text)
	}
	return w
}

func (w *world) publish(path, url, extension string) {
	w.config["handbook"] = config.Docs{Path: path, URL: url, Extension: extension, Allow: access.List{access.Everyone}}
}

func (w *world) write(name, text string) {
	name = filepath.Join(w.folder, name)
	sim.Must(w.t, os.MkdirAll(filepath.Dir(name), 0o700))
	sim.Must(w.t, os.WriteFile(name, []byte(text), 0o600))
}

func (w *world) build() {
	extractor := extract.New("", slog.New(slog.DiscardHandler))
	w.t.Cleanup(func() { sim.Must(w.t, extractor.Close()) })
	redact := strings.NewReplacer("hunter2", "[redacted]").Replace
	w.library = New(w.config, w.cache, extractor, w.embedder, redact, slog.New(slog.NewTextHandler(&w.log, nil)))
	w.library.rest = 10 * time.Millisecond
	if w.values != nil {
		w.library.AddHelp(w.values, []string{"support", "staff"}, threadLink)
	}
}

func (w *world) start() {
	w.build()
	w.stop = sim.Go(w.t, w.library.Run)
	sim.Must(w.t, w.library.Ready(w.t.Context()))
}

func (w *world) askAs(u tools.User, query string) tools.Result {
	tool, _ := w.library.Tool()
	args, _ := json.Marshal(arguments{query})
	result, err := tool.Run(w.t.Context(), tools.Call{Arguments: args, Asker: u})
	sim.Must(w.t, err)
	return result
}

func (w *world) ask(query string) string { return w.askAs(tools.User{}, query).Text }

// expect waits until a query finds just these links, given with spaces between them.
func (w *world) expect(query, want string) {
	w.t.Helper()
	w.await(func() bool { return strings.Join(links(w.ask(query)), " ") == want }, query)
}

func (w *world) await(done func() bool, query string) {
	w.t.Helper()
	for start := time.Now(); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > 20*time.Second {
			w.t.Fatalf("%q gives %s\nHealth: %+v", query, w.ask(query), w.library.Health())
		}
	}
}

var linkLine = regexp.MustCompile(`(?m)^Link: (.*)$`)

func links(result string) (all []string) {
	for _, m := range linkLine.FindAllStringSubmatch(result, -1) {
		all = append(all, m[1])
	}
	return all
}
