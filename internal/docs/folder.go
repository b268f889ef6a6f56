package docs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"bobbin/internal/config"
	"bobbin/internal/extract"
)

const maxFile = 64 << 20

var (
	errOutside = errors.New("it links to something hidden or outside the folder; copy that in, or give it a [docs] table of its own")
	errOthers  = errors.New("it links into a folder that has a [docs] table, and readers, of its own; copy the file if these readers may have it too")
	errOffice  = errors.New("this kind of file cannot be read; save it as PDF, HTML or Markdown")
)

type kind int

const (
	ignored kind = iota
	markdownFile
	textFile
	htmlFile
	pdfFile
	officeFile // a document to its owner, who is told that it is not searched
)

func kindOf(name string) kind {
	switch strings.ToLower(path.Ext(name)) {
	case ".md", ".markdown", ".mdx":
		return markdownFile
	case ".txt", ".text", ".rst", ".adoc":
		return textFile
	case ".html", ".htm", ".xhtml":
		return htmlFile
	case ".pdf":
		return pdfFile
	case ".doc", ".docx", ".odt", ".rtf", ".ppt", ".pptx", ".xls", ".xlsx", ".epub":
		return officeFile
	}
	return ignored
}

// folder is where a collection's pages come from.
type folder struct {
	config.Docs
	name      string
	extractor *extract.Extractor
	others    []string // subfolders that are collections of their own, with their own readers
}

// within returns the folders of other collections that lie inside one's, relative to it.
func within(cfg map[string]config.Docs, name string) (inside []string) {
	resolve := func(dir string) string {
		if target, err := filepath.EvalSymlinks(dir); err == nil {
			dir = target
		}
		dir, _ = filepath.Abs(dir)
		return dir
	}
	for _, other := range cfg {
		if rel, err := filepath.Rel(resolve(cfg[name].Path), resolve(other.Path)); err == nil && rel != "." && filepath.IsLocal(rel) {
			inside = append(inside, filepath.ToSlash(rel))
		}
	}
	return inside
}

// list is cheap. It returns every page by its path.
func (f folder) list(ctx context.Context) (map[string]listing, error) {
	listed := map[string]listing{}
	files := os.DirFS(f.Path)
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case name == ".":
			return err
		case err != nil:
			listed[name] = listing{err: err}
		case !hidden(entry.Name()) && !slices.Contains(f.others, name):
			if l, ok := f.look(name, entry); ok {
				listed[name] = l
			}
		case entry.IsDir():
			return fs.SkipDir
		}
		return ctx.Err()
	})
	if err != nil {
		return nil, fmt.Errorf("cannot read the folder %s (%w); create it, or correct path under [docs.%s]", f.Path, cause(err), f.name)
	}
	return listed, nil
}

// cause leaves out a path that the message has already.
func cause(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	return err
}

// hidden includes the lock files of Office.
func hidden(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~$") || name == "node_modules"
}

// look returns false for what is not a document. A link to a folder is not followed, since what it
// may lead to is listed under its own name.
func (f folder) look(name string, entry fs.DirEntry) (listing, bool) {
	k, linked := kindOf(name), entry.Type() == fs.ModeSymlink
	if k == ignored && !linked {
		return listing{}, false
	}
	info, err := os.Stat(filepath.Join(f.Path, name))
	if err != nil {
		return listing{err: cause(err)}, k != ignored
	}
	if linked {
		if _, err := f.resolve(name); err != nil {
			return listing{err: err}, k != ignored || info.IsDir()
		}
	}
	l := listing{version: fmt.Sprintf("%x-%x-%x", info.Size(), info.ModTime().UnixNano(), uint32(info.Mode()))}
	switch {
	case k == officeFile:
		l.err = errOffice
	case info.Size() > maxFile:
		l.err = extract.ErrTooLarge
	}
	return l, k != ignored && info.Mode().IsRegular()
}

// resolve returns where in the folder a name leads. Kubernetes mounts each file as a link into "..data".
func (f folder) resolve(name string) (string, error) {
	root, err := filepath.Abs(f.Path)
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if err != nil {
		return "", err
	}
	target, err := filepath.EvalSymlinks(filepath.Join(root, name))
	if err != nil {
		return "", err
	}
	target, err = filepath.Rel(root, target)
	secret := func(part string) bool { return len(part) > 1 && part[0] == '.' && !strings.HasPrefix(part, "..") }
	if err != nil || !filepath.IsLocal(target) || slices.ContainsFunc(strings.Split(filepath.ToSlash(target), "/"), secret) {
		return "", errOutside
	}
	if slices.ContainsFunc(f.others, func(dir string) bool { return strings.HasPrefix(filepath.ToSlash(target), dir+"/") }) {
		return "", errOthers
	}
	return target, nil
}

func (f folder) contents(name string) ([]byte, error) {
	target, err := f.resolve(name)
	if err != nil {
		return nil, err
	}
	file, err := os.OpenInRoot(f.Path, target) // it may have become a link since
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, maxFile+1))
}

// read fails for good, until the page's version changes, unless the error is an *fs.PathError.
func (f folder) read(ctx context.Context, name string) ([]section, error) {
	data, err := f.contents(name)
	if err != nil {
		return nil, err
	}
	k, src := kindOf(name), extract.Source{Type: "text/plain", Data: data}
	switch {
	case k == htmlFile:
		src.Type, src.URL = "text/html", &url.URL{Scheme: "https", Host: nowhere}
	case k == pdfFile && !strings.Contains(string(data[:min(len(data), 16)]), "%PDF-"):
		return nil, extract.ErrDamaged
	}
	doc, err := f.extractor.Text(ctx, src)
	if err != nil {
		return nil, err
	}
	o := outlineOf(k, doc, data)
	if sections := o.sections(strings.TrimSuffix(name, path.Ext(name))); len(sections) > 0 {
		return sections, nil
	}
	return nil, extract.ErrNoText
}

// link returns a page's address, or its path if the folder is not published.
func (f folder) link(name, anchor string) string {
	if f.URL == "" {
		return strings.TrimSuffix(name+"#"+anchor, "#")
	}
	if stem := strings.TrimSuffix(name, path.Ext(name)); f.Extension != "" && kindOf(name) != pdfFile {
		dir, base := path.Split(stem)
		switch {
		case f.Extension == "/" && slices.Contains([]string{"index", "_index", "readme"}, strings.ToLower(base)):
			name = dir
		case f.Extension == "none":
			name = stem
		default:
			name = stem + f.Extension
		}
	}
	address := url.URL{Path: "/" + name, Fragment: anchor}
	return f.URL + brackets.Replace(address.String()[1:])
}

// brackets would end a link in Markdown.
var brackets = strings.NewReplacer("(", "%28", ")", "%29")
