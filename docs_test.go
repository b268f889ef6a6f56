package bobbin_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	codeBlock  = regexp.MustCompile("(?s)```.*?```")
	link       = regexp.MustCompile(`(?:\]\(|src=")([^:)"#]*)(?:#([^)]*))?[)"]`) // within the repository
	heading    = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInSlug  = regexp.MustCompile(`[^\w -]`)
	sourcePath = regexp.MustCompile("`((?:adapters|agent|cmd|internal|memory|tools)/[\\w/.]+)`")
)

func prose(t *testing.T, page string) string {
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	return codeBlock.ReplaceAllString(string(text), "")
}

// anchors returns those of a page's headings, as GitHub makes them.
func anchors(text string) (all []string) {
	for _, h := range heading.FindAllStringSubmatch(text, -1) {
		all = append(all, strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-"))
	}
	return all
}

func TestTheDocsNameOnlyWhatExists(t *testing.T) {
	pages, _ := filepath.Glob("docs/*.md") // the pattern is well formed
	for _, page := range append(pages, "README.md") {
		text := prose(t, page)
		for _, l := range link.FindAllStringSubmatch(text, -1) {
			target, anchor := page, l[2]
			if l[1] != "" {
				target = filepath.Join(filepath.Dir(page), l[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !slices.Contains(anchors(prose(t, target)), anchor) {
				t.Errorf("%s: %s has no heading for #%s", page, target, anchor)
			}
		}
		for _, path := range sourcePath.FindAllStringSubmatch(text, -1) {
			if _, err := os.Stat(path[1]); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
		if page != "README.md" && !strings.Contains(prose(t, "README.md"), "("+filepath.ToSlash(page)) {
			t.Errorf("README.md has no link to %s", page)
		}
	}
}
