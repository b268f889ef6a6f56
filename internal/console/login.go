package console

import (
	"net/http"
	"net/url"
	"strings"
	"time"
)

// maxForm bounds the body of a form.
const maxForm = 16 << 10

type loginPage struct {
	Token   string // of a link that is still good
	Spent   bool
	Minutes float64
}

func (c *Console) askForLogin(w http.ResponseWriter, r *http.Request, status int, page loginPage) error {
	page.Minutes = LinkLife.Minutes()
	return c.render(w, r, view{Status: status, Template: "login", Title: "Log in", Outside: true, Page: page})
}

// offerLogin only shows a button, so that a link's preview or prefetch does not use it up.
func (c *Console) offerLogin(w http.ResponseWriter, r *http.Request) error {
	token := r.FormValue("token")
	good, err := c.links().holds(r.Context(), token)
	switch {
	case err != nil:
		return err
	case good:
		return c.askForLogin(w, r, http.StatusOK, loginPage{Token: token})
	}
	if in, err := c.loggedIn(r); err != nil {
		return err
	} else if in {
		return redirect(w, r, "/chat")
	}
	return c.askForLogin(w, r, http.StatusUnauthorized, loginPage{Spent: token != ""})
}

func (c *Console) logIn(w http.ResponseWriter, r *http.Request) error {
	if good, err := c.links().spend(r.Context(), r.FormValue("token")); err != nil {
		return err
	} else if !good {
		return c.askForLogin(w, r, http.StatusUnauthorized, loginPage{Spent: true})
	}
	session, err := c.sessions().issue(r.Context())
	if err != nil {
		return err
	}
	http.SetCookie(w, c.cookie(session, sessionLife))
	return redirect(w, r, "/chat")
}

func (c *Console) logOut(w http.ResponseWriter, r *http.Request) error {
	if _, err := c.sessions().spend(r.Context(), c.session(r)); err != nil {
		return err
	}
	http.SetCookie(w, c.cookie("", -time.Second))
	return redirect(w, r, "/login")
}

func (c *Console) requireLogin(next http.Handler) http.Handler {
	return c.handle(func(w http.ResponseWriter, r *http.Request) error {
		if in, err := c.loggedIn(r); err != nil {
			return err
		} else if !in {
			return c.askForLogin(w, r, http.StatusUnauthorized, loginPage{})
		}
		next.ServeHTTP(w, r)
		return nil
	})
}

func (c *Console) loggedIn(r *http.Request) (bool, error) {
	return c.sessions().holds(r.Context(), c.session(r))
}

func (c *Console) session(r *http.Request) string {
	if cookie, err := r.Cookie(c.cookieName()); err == nil {
		return cookie.Value
	}
	return ""
}

// cookieName holds the port, since browsers share cookies among all the ports of a host. It is the
// port that browsers see, which is the same for all nodes behind one address.
func (c *Console) cookieName() string {
	address, _ := url.Parse(c.URL()) // the config has checked it
	return "bobbin_" + address.Port()
}

func (c *Console) cookie(value string, life time.Duration) *http.Cookie {
	return &http.Cookie{
		Name: c.cookieName(), Value: value, Path: "/", MaxAge: int(life.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: strings.HasPrefix(c.URL(), "https:"),
	}
}
