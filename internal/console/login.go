package console

import (
	"net/http"
	"time"
)

// maxForm bounds the body of a form.
const maxForm = 16 << 10

type loginPage struct {
	Token   string // of a link that is still good
	Spent   bool
	Minutes float64
}

func (c *Console) askForLogin(w http.ResponseWriter, r *http.Request, page loginPage) error {
	page.Minutes = LinkLife.Minutes()
	v := view{Template: "login", Title: "Log in", Outside: true, Page: page}
	if page.Token == "" {
		v.Status = http.StatusUnauthorized
	}
	return c.render(w, r, v)
}

func (c *Console) turnAway(w http.ResponseWriter, r *http.Request) error {
	return c.askForLogin(w, r, loginPage{})
}

// offerLogin only shows a button, so that a link's preview or prefetch does not use it up.
func (c *Console) offerLogin(w http.ResponseWriter, r *http.Request) error {
	token := r.FormValue("token")
	if good, err := c.links().holds(r.Context(), token); err != nil {
		return err
	} else if !good {
		return c.askForLogin(w, r, loginPage{Spent: token != ""})
	}
	return c.askForLogin(w, r, loginPage{Token: token})
}

func (c *Console) logIn(w http.ResponseWriter, r *http.Request) error {
	if good, err := c.links().spend(r.Context(), r.FormValue("token")); err != nil {
		return err
	} else if !good {
		return c.askForLogin(w, r, loginPage{Spent: true})
	}
	s := newSession()
	if err := c.sessions().add(r.Context(), s.secret()); err != nil {
		return err
	}
	http.SetCookie(w, c.cookie(s, sessionLife))
	return redirect(w, s.attach(r), "./chat")
}

// logOut ends every session: a browser keeps a cookie for each of its logins, and sends only this one.
func (c *Console) logOut(w http.ResponseWriter, r *http.Request) error {
	if err := c.sessions().keepOnly(r.Context(), func(string) bool { return false }); err != nil {
		return err
	}
	http.SetCookie(w, c.cookie(sessionOf(r), -time.Second))
	http.Redirect(w, r, "/", http.StatusSeeOther)
	return nil
}

// requireLogin serves next under the home of each session.
func (c *Console) requireLogin(next http.Handler) http.Handler {
	return c.handle(func(w http.ResponseWriter, r *http.Request) error {
		s := session{inPath: r.PathValue("home")}
		if cookie, err := r.Cookie(cookieName); err == nil {
			s.inCookie = cookie.Value
		}
		if good, err := c.sessions().holds(r.Context(), s.secret()); err != nil {
			return err
		} else if !good {
			return c.turnAway(w, r)
		}
		http.StripPrefix(homes+s.inPath, next).ServeHTTP(w, s.attach(r))
		return nil
	})
}
