package docs

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"unicode/utf8"

	"bobbin/internal/access"
	"bobbin/internal/chat"
	"bobbin/internal/config"
	"bobbin/internal/llm"
	"bobbin/internal/sim"
	"bobbin/internal/sim/modelsim"
	"bobbin/tools"
)

const vpn = "# VPN\n\n## Rotating keys\n\nRun persimmon once a quarter.\n"

func TestEveryKindOfFileIsFoundAndLinked(t *testing.T) {
	t.Parallel()
	w := newWorld(t, map[string]string{
		"it/vpn.md": vpn, "休假.md": "# 休假制度\n\n员工每年有十五天带薪年假。\n", "a b (1).txt": "Park behind the depot.",
		"old.rst": "Badges\n======\n\nReception prints them.", "logo.png": "quince", ".git/notes.md": "quince",
		"site.html": `<title>Travel</title><section id="rail"><h2>Trains</h2><p>Book second class.</section>`,
	})
	w.publish(w.folder, "https://docs.example/", "/")
	w.start()
	w.expect("how to rotate a key", "https://docs.example/it/vpn/#rotating-keys")
	w.expect("年假有几天", "https://docs.example/%E4%BC%91%E5%81%87/#%E4%BC%91%E5%81%87%E5%88%B6%E5%BA%A6")
	w.expect("parking", "https://docs.example/a%20b%20%281%29/")
	w.expect("badge", "https://docs.example/old/")
	w.expect("train", "https://docs.example/site/#rail")
	if got := w.askAs(tools.User{}, "what is a quince"); !strings.HasPrefix(got.Text, NothingFound) || got.Sources != nil {
		t.Errorf("hidden files gave %+v", got)
	}
}

func TestChangesAreNoticed(t *testing.T) {
	t.Parallel()
	w := newWorld(t, map[string]string{"vpn.md": vpn + "## Travel\n\nAvoid hotels.", "gone.md": "Quince."})
	w.start()
	w.write("vpn.md", "Use loquat.")
	w.write("new/page.md", "Medlar.")
	sim.Must(w.t, os.Remove(filepath.Join(w.folder, "gone.md")))
	w.expect("loquat", "vpn.md")
	w.expect("medlar", "new/page.md")
	w.expect("quince persimmon hotels", "")
}

func TestRestartReadsOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	w := newWorld(t, map[string]string{"same.md": "Damson.", "edited.md": "Medlar.", "gone.md": "Quince."})
	w.start()
	w.stop()
	same := filepath.Join(w.folder, "same.md")
	info, err := os.Stat(same)
	sim.Must(w.t, err)
	w.write("same.md", "Unseen.") // a change that only reading the file would show
	sim.Must(w.t, os.Chtimes(same, info.ModTime(), info.ModTime()))
	w.write("edited.md", "Loquats.")
	sim.Must(w.t, os.Remove(filepath.Join(w.folder, "gone.md")))
	w.start()
	w.expect("damson", "same.md")
	w.expect("loquat", "edited.md")
	w.expect("quince medlar unseen", "")
}

func TestMissingFolderKeepsItsPagesButAnotherDoesNotInheritThem(t *testing.T) {
	t.Parallel()
	w := newWorld(t, map[string]string{"vpn.md": vpn})
	w.start()
	w.stop()
	sim.Must(w.t, os.RemoveAll(w.folder))
	w.start()
	w.expect("persimmon", "vpn.md#rotating-keys")
	if h := w.library.Health()[0]; !strings.Contains(h.Problem, "[docs.handbook]") || h.Pages != 1 || !strings.Contains(w.ask("x"), whenStale) {
		t.Errorf("health is %+v", h)
	}
	w.stop()
	w.publish(w.folder+"-public", "", "")
	w.start()
	w.expect("persimmon", "")
}

func TestUnreadableFilesAreReportedOnceAndSkipped(t *testing.T) {
	t.Parallel()
	w := newWorld(t, map[string]string{
		"vpn.md": vpn, "bad.pdf": "quince", "binary.md": "\x00\x00\x00\x01quince", "plan.docx": "quince",
		".env": "quince", "..data/mounted.md": "Medlar.",
	})
	outside := newWorld(t, map[string]string{"pay.md": "quince"}).folder
	for name, target := range map[string]string{
		"out.md": outside + "/pay.md", "outside": outside, "env.md": ".env", "nothing.md": "none", "loop": ".", "mounted.md": "..data/mounted.md",
	} {
		sim.Must(w.t, os.Symlink(target, filepath.Join(w.folder, name)))
	}
	w.start()
	w.write("later.md", "Loquat.")
	w.expect("loquat", "later.md")
	w.expect("medlar", "mounted.md")
	w.expect("quince", "")
	var skipped []string
	for _, s := range w.library.Health()[0].Skipped {
		if skipped = append(skipped, s.Path); w.log.Count("file="+s.Path) != 1 {
			t.Errorf("%s was not reported once", s.Path)
		}
	}
	if got := strings.Join(skipped, " "); got != "bad.pdf binary.md env.md nothing.md out.md outside plan.docx" {
		t.Errorf("skipped %s", got)
	}
	w.write("binary.md", "Damsons, mended.")
	w.expect("damson", "binary.md")
}

func TestIndexDeletedUnderARunningLibraryIsRebuilt(t *testing.T) {
	t.Parallel()
	w := newWorld(t, map[string]string{"vpn.md": vpn})
	w.start()
	sim.Must(w.t, os.Rename(w.cache, w.cache+".gone"))
	w.write("new.md", "Medlar.")
	w.await(func() bool { _, err := os.Stat(w.cache); return err == nil }, "medlar")
	w.expect("medlar", "new.md")
	w.expect("persimmon", "vpn.md#rotating-keys")
}

func TestOnlyPermittedCollectionsAreSearched(t *testing.T) {
	t.Parallel()
	w := newWorld(t, map[string]string{"all.md": "Pay day is Friday."})
	w.config["hr"] = config.Docs{Path: newWorld(t, map[string]string{"bands.md": "Pay bands."}).folder, Allow: access.List{"group:hr"}}
	w.start()
	tool, _ := w.library.Tool()
	var hr chat.Member
	hr.Groups = []string{"hr"}
	for _, tt := range []struct {
		user tools.User
		want []string
	}{
		{tools.User{}, []string{"handbook"}},
		{tools.User{Member: hr}, []string{"handbook", "hr"}},
		{tools.User{Member: hr, Docs: []string{"hr"}}, []string{"hr"}},
		{tools.User{Docs: []string{"hr"}}, nil},
		{tools.User{Member: hr, Docs: []string{}}, nil},
	} {
		got := w.askAs(tt.user, "pay")
		mayHR := slices.Contains(tt.want, "hr")
		if slices.Sort(got.Sources); !slices.Equal(got.Sources, tt.want) || strings.Contains(got.Text, "bands") != mayHR {
			t.Errorf("%+v got %+v", tt.user, got)
		}
		if tool.May(tt.user, "") != (tt.want != nil) || tool.May(tt.user, "hr") != mayHR || tool.May(tt.user, "removed") {
			t.Errorf("May is wrong for %+v", tt.user)
		}
	}
}

func TestALinkDoesNotOpenAnInnerCollectionToTheOuterOnesReaders(t *testing.T) {
	t.Parallel()
	w := newWorld(t, map[string]string{"hr/bands.md": "Quince.", "hr-public/days.md": "Medlar."})
	w.config["hr"] = config.Docs{Path: filepath.Join(w.folder, "hr"), Allow: access.List{"group:hr"}}
	sim.Must(w.t, os.Symlink("hr/bands.md", filepath.Join(w.folder, "pay.md")))
	w.start()
	w.finds(tools.User{}, "quince medlar", "hr-public/days.md")
}

func TestNoDocumentsOpenNoIndex(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	clear(w.config)
	w.start()
	_, offered := w.library.Tool()
	if _, err := os.Stat(w.cache); offered || err == nil {
		t.Errorf("offered: %v, folder: %v", offered, err)
	}
}

func TestSearchBeforeTheFirstPassSaysSo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, nil)
		w.build()
		if got := w.ask("vpn"); !strings.Contains(got, whenIndexing) {
			t.Error(got)
		}
	})
}

func TestResultsAreBoundedAndVaried(t *testing.T) {
	t.Parallel()
	var long strings.Builder
	for level := 1; level <= 6; level++ {
		fmt.Fprintf(&long, "%s Quince %d %s\n\n", strings.Repeat("#", level), level, strings.Repeat("long ", 100))
	}
	w := newWorld(t, map[string]string{"long.md": long.String() + strings.Repeat("quince jam ", 2000), "short.md": "Quince, quince jam."})
	w.start()
	if got := w.ask("quince"); utf8.RuneCountInString(got) > maxResult || slices.Index(links(got), "short.md") > 1 || !strings.Contains(got, "short.md") {
		t.Errorf("%d bytes from %q", len(got), links(got))
	}
}

func TestMeaningFindsPagesAndSecretsStayHome(t *testing.T) {
	t.Parallel()
	model := modelsim.New(t)
	model.Embeddings.Alike("holiday", "vacation")
	w := newWorld(t, map[string]string{"off.md": "Holiday code hunter2.", "vpn.md": vpn})
	w.embedder = llm.NewEmbedder(config.Embeddings{Name: "e", BaseURL: model.URL(), InputPrice: 1}, &http.Transport{DisableKeepAlives: true})
	w.start()
	w.expect("vacation", "off.md")
	if got := w.askAs(tools.User{}, "vacation"); got.Usage.Cost != 1 || strings.Contains(got.Text+fmt.Sprint(model.Embeddings.Texts()), "hunter2") {
		t.Errorf("got %+v after sending %q", got, model.Embeddings.Texts())
	}
}
