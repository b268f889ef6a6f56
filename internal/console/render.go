package console

import (
	"bytes"
	"cmp"
	"embed"
	"errors"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"sync"
)

//go:embed pages static
var files embed.FS

// templates returns each page's template, by name. They are parsed on first use, since most bots
// run for weeks with nobody looking.
type templates func() map[string]*template.Template

func newTemplates() templates {
	return sync.OnceValue(func() map[string]*template.Template {
		layout := template.Must(template.New("layout.html").Funcs(formats()).ParseFS(files, "pages/shared/*.html"))
		names, _ := fs.Glob(files, "pages/*.html") // it fails only for a bad pattern
		pages := map[string]*template.Template{}
		for _, name := range names {
			pages[strings.TrimSuffix(path.Base(name), ".html")] = template.Must(template.Must(layout.Clone()).ParseFS(files, name))
		}
		return pages
	})
}

// A view is a page within the layout.
type view struct {
	Status   int // 0 is OK
	Template string
	Title    string
	Outside  bool // for someone who has not logged in
	Page     any  // the template's own data

	Home   string // what the page's links are relative to
	Here   string // the link to the page itself
	Menu   []link
	Notice string
	Faults []fault
}

type link struct {
	Label, URL string
	Current    bool
}

func (c *Console) render(w http.ResponseWriter, r *http.Request, v view) error {
	v.Home, v.Here = sessionOf(r).home(), "."+r.URL.RequestURI()
	if v.Notice = c.Config.Console.Notice; !v.Outside {
		v.Menu, v.Faults = sections(), c.faults(r.Context())
	}
	for i, section := range v.Menu {
		v.Menu[i].Current = strings.HasPrefix(v.Here, section.URL)
	}
	var page bytes.Buffer
	if err := c.pages()[v.Template].Execute(&page, v); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(cmp.Or(v.Status, http.StatusOK))
	_, _ = page.WriteTo(w) // the browser has gone
	return nil
}

// A missing is something that was asked for and is not there.
type missing string

func (m missing) Error() string { return string(m) }

const (
	errNoPage missing = "There is no such page."
	errNoTurn missing = "There is no such turn. It may have expired, or been erased."
)

// handle shows a handler's failure as a page. Its cause goes only to the log, since the reader may not have logged in.
func (c *Console) handle(handler func(http.ResponseWriter, *http.Request) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		err := handler(w, r)
		if err == nil || r.Context().Err() != nil {
			return
		}
		v := view{Status: http.StatusNotFound, Template: "problem", Title: "Not found", Page: err.Error()}
		if _, ok := errors.AsType[missing](err); !ok {
			c.Log.Error("could not show a page of the console", "route", r.Pattern, "error", err)
			v.Status, v.Title, v.Outside = http.StatusInternalServerError, "Something broke", true
			v.Page = "The store could not be read or written. Check its disk, and run bot doctor."
		}
		if c.render(w, r, v) != nil {
			w.WriteHeader(v.Status)
		}
	})
}

// redirect follows a link as a page of the request's session would.
func redirect(w http.ResponseWriter, r *http.Request, to string) error {
	http.Redirect(w, r, sessionOf(r).home()+to, http.StatusSeeOther)
	return nil
}

func serveStatic(w http.ResponseWriter, r *http.Request) {
	http.ServeFileFS(w, r, files, "static/"+r.PathValue("name"))
}
