package console

import (
	"context"
	"crypto/rand"
	"net/http"
	"strings"
	"time"
)

const (
	homes      = "/s/" // login.js knows it too
	cookieName = "bobbin"
)

// A session is two secrets, of which neither lets anyone in alone. Browsers send a cookie to every
// port of its host, but only under its path. So one secret is that path, the session's home, which
// no other server is told. The other is the cookie, which no history or proxy's log holds.
type session struct{ inPath, inCookie string }

func newSession() session { return session{rand.Text(), rand.Text()} }

func (s session) secret() string { return s.inPath + "/" + s.inCookie }

// home returns the path under which the session's pages are, or "/" for no session.
func (s session) home() string {
	if s.inPath == "" {
		return "/"
	}
	return homes + s.inPath + "/"
}

func (c *Console) cookie(s session, life time.Duration) *http.Cookie {
	return &http.Cookie{
		Name: cookieName, Value: s.inCookie, Path: s.home(), MaxAge: int(life.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: strings.HasPrefix(c.URL(), "https:"),
	}
}

type sessionKey struct{}

func (s session) attach(r *http.Request) *http.Request {
	return r.WithContext(context.WithValue(r.Context(), sessionKey{}, s))
}

// sessionOf returns the session that is attached to a request, if one is.
func sessionOf(r *http.Request) session {
	s, _ := r.Context().Value(sessionKey{}).(session)
	return s
}
