package console

import (
	"bytes"
	"html/template"
	"net/url"
	"slices"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/util"
)

// maxProse is the longest text to read as Markdown, some of which takes quadratic time.
const maxProse = 16 << 10

// prose renders a model's Markdown. HTML in it stays text, an image becomes a link, and a link
// leads only to the web or to mail.
type prose struct{ goldmark.Markdown }

func newProse() prose {
	blocks := slices.DeleteFunc(parser.DefaultBlockParsers(), func(p util.PrioritizedValue) bool { return p.Value == parser.NewHTMLBlockParser() })
	inlines := slices.DeleteFunc(parser.DefaultInlineParsers(), func(p util.PrioritizedValue) bool { return p.Value == parser.NewRawHTMLParser() })
	return prose{goldmark.New(
		goldmark.WithParser(parser.NewParser(parser.WithBlockParsers(blocks...), parser.WithInlineParsers(inlines...),
			parser.WithParagraphTransformers(parser.DefaultParagraphTransformers()...))),
		goldmark.WithExtensions(extension.Linkify, extension.Strikethrough,
			extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))), // the CSP refuses styles
		goldmark.WithRendererOptions(html.WithHardWraps(), renderer.WithNodeRenderers(util.Prioritized(safeLinks{}, 0))),
	)}
}

func (p prose) render(text string) (template.HTML, error) {
	if len(text) > maxProse {
		return template.HTML(`<p class="plain">` + template.HTMLEscapeString(text) + "</p>"), nil
	}
	var out bytes.Buffer
	err := p.Convert([]byte(text), &out)
	return template.HTML(out.String()), err
}

type safeLinks struct{}

// RegisterFuncs implements renderer.NodeRenderer.
func (safeLinks) RegisterFuncs(r renderer.NodeRendererFuncRegisterer) {
	for _, kind := range []ast.NodeKind{ast.KindLink, ast.KindImage, ast.KindAutoLink} {
		r.Register(kind, renderLink)
	}
}

func renderLink(w util.BufWriter, source []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
	var target, label []byte
	switch n := node.(type) {
	case *ast.Link:
		target = n.Destination
	case *ast.Image:
		target = n.Destination
	case *ast.AutoLink:
		target, label = n.URL(source), n.Label(source)
	}
	opening, closing := "", ""
	if u, err := url.Parse(string(util.URLEscape(target, true))); err == nil && (u.Scheme == "mailto" || u.Host != "" && (u.Scheme == "https" || u.Scheme == "http")) {
		opening, closing = `<a href="`+template.HTMLEscapeString(u.String())+`" target="_blank" rel="noreferrer">`, "</a>"
	}
	out := closing
	if entering {
		out = opening + template.HTMLEscapeString(string(label))
	}
	_, err := w.WriteString(out)
	return ast.WalkContinue, err
}
