package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"bobbin/adapters/web"
	"bobbin/internal/journal"
	"bobbin/internal/metrics"
)

// A check tells why a part that the bot cannot answer without does not work, or returns nil.
type check struct {
	part string
	run  func(context.Context) error
}

var errDisconnected = errors.New("not connected; the bot keeps trying, and then catches up")

func (c *Console) checks() []check {
	checks := []check{{"store", c.checkStore}}
	for _, p := range c.Platforms {
		name := p.Traits().Name
		checks = append(checks, check{name, func(context.Context) error {
			if err := c.Live.Deaf(name); err != nil || p.Connected() {
				return err
			}
			return errDisconnected
		}})
	}
	return checks
}

// checkStore tries a write of its own after one has failed: a bot that is not ready may be given no other.
func (c *Console) checkStore(ctx context.Context) error {
	if c.Live.StoreFailure() != nil {
		c.Live.Wrote(journal.TryWrite(ctx, c.Store))
	}
	_, err := c.Store.Get(ctx, conversationsKey)
	return cmp.Or(err, c.Live.StoreFailure())
}

// A fault is a check that fails.
type fault struct{ Part, Reason string }

func (c *Console) faults(ctx context.Context) (faults []fault) {
	for _, check := range c.checks() {
		if err := check.run(ctx); err != nil {
			faults = append(faults, fault{check.part, c.Redact(err.Error())})
		}
	}
	return faults
}

func healthz(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") }

// readyz needs no login, so it names what is wrong and leaves the reasons to the pages.
func (c *Console) readyz(w http.ResponseWriter, r *http.Request) {
	var parts []string
	for _, f := range c.faults(r.Context()) {
		parts = append(parts, f.Part)
	}
	if len(parts) > 0 {
		http.Error(w, "not ready: "+strings.Join(parts, ", "), http.StatusServiceUnavailable)
		return
	}
	healthz(w, r)
}

// metrics is open where only this machine can ask. Elsewhere it takes the API's token, since it tells what is spent.
func (c *Console) metrics() http.Handler {
	m := metrics.New(c.Live)
	for _, check := range c.checks() {
		m.Watch(check.part, func() bool { return check.run(context.Background()) == nil })
	}
	local := c.bound.Addr().IsLoopback() && c.Config.Console.URL == ""
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		proxied := r.Header.Get("X-Forwarded-For")+r.Header.Get("X-Real-IP")+r.Header.Get("Forwarded") != ""
		if web.Bears(r, c.Config.Console.APIToken) || local && !proxied && c.knowsHost(r) {
			m.ServeHTTP(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", "Bearer")
		http.Error(w, "Set console.api_token, and send it as a bearer token.", http.StatusUnauthorized)
	})
}
