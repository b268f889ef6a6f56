package console

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// sections are the pages in the menu.
func sections() []link {
	return []link{{Label: "Chat", URL: "./chat"}, {Label: "Threads", URL: "./threads"}, {Label: "Usage", URL: "./usage"},
		{Label: "Tools", URL: "./tools"}, {Label: "Facts", URL: "./facts"}, {Label: "Help", URL: "./help"}}
}

func (c *Console) routes() http.Handler {
	private := http.NewServeMux()
	private.Handle("GET /{$}", c.handle(func(w http.ResponseWriter, r *http.Request) error { return redirect(w, r, "./chat") }))
	private.Handle("GET /chat", c.handle(c.chat))
	private.Handle("GET /chat/model", c.handle(c.modelState))
	private.Handle("/chat/api/", c.chatAPI())
	private.Handle("POST /chat/api/threads/{thread}/messages", c.handle(c.say))
	private.HandleFunc("GET /chat/api/threads/{thread}/events", c.stream)
	private.Handle("GET /threads", c.handle(c.threads))
	private.Handle("GET /threads/open", c.handle(c.openTurns))
	private.Handle("GET /threads/find", c.handle(c.find))
	private.Handle("GET /threads/turn", c.handle(c.turn))
	private.Handle("GET /threads/case", c.handle(c.exportCase))
	private.Handle("GET /usage", c.handle(c.usage))
	private.Handle("GET /tools", c.handle(c.tools))
	private.Handle("GET /facts", c.handle(c.facts))
	private.Handle("POST /facts/delete", http.MaxBytesHandler(c.handle(c.deleteFact), maxForm))
	private.Handle("GET /help", c.handle(c.help))
	private.Handle("POST /help/withdraw", http.MaxBytesHandler(c.handle(c.withdrawAnswer), maxForm))
	private.Handle("POST /logout", c.handle(c.logOut))
	private.Handle("/", c.handle(func(http.ResponseWriter, *http.Request) error { return errNoPage }))

	site := http.NewServeMux()
	site.HandleFunc("GET /static/{name}", serveStatic)
	site.Handle("GET /login", c.handle(c.offerLogin))
	site.Handle("POST /login", http.MaxBytesHandler(c.handle(c.logIn), maxForm))
	site.Handle(homes+"{home}/", c.requireLogin(private))
	site.Handle("/", c.handle(c.turnAway))

	// Machines reach these under any name, and no cookie counts there.
	root := http.NewServeMux()
	root.HandleFunc("GET /healthz", healthz)
	root.HandleFunc("GET /readyz", c.readyz)
	root.Handle("GET /metrics", c.metrics())
	if c.API != nil {
		root.Handle("/api/", http.StripPrefix("/api", c.API))
	} else {
		root.HandleFunc("/api/", func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "The API is off: set console.api_token.", http.StatusNotFound)
		})
	}
	root.Handle("/", c.refuseStrangers(site))
	return withHeaders(root)
}

func withHeaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "+
			"connect-src 'self'; form-action 'self'; base-uri 'self'; frame-ancestors 'none'")
		// No Referer holds a login link or a session's home. "no-referrer" would also blank the Origin by which forms are checked.
		h.Set("Referrer-Policy", "strict-origin")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

// refuseStrangers refuses all that another site could make a browser send, but for following a link.
func (c *Console) refuseStrangers(next http.Handler) http.Handler {
	protection := http.NewCrossOriginProtection()
	if public, err := url.Parse(c.Config.Console.URL); err == nil && public.Host != "" {
		_ = protection.AddTrustedOrigin(public.Scheme + "://" + public.Host) // a proxy may change the Host
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fromElsewhere := strings.HasSuffix(r.Header.Get("Sec-Fetch-Site"), "-site")
		switch {
		case !c.knowsHost(r):
			http.Error(w, "The console does not go by this name. If it should, set console.url.", http.StatusMisdirectedRequest)
		case protection.Check(r) != nil || fromElsewhere && r.Header.Get("Sec-Fetch-Dest") != "document":
			http.Error(w, "The console takes no requests from other sites.", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// knowsHost stops DNS rebinding, which needs a name that a stranger controls.
func (c *Console) knowsHost(r *http.Request) bool {
	host := (&url.URL{Host: r.Host}).Hostname()
	if _, err := netip.ParseAddr(host); err == nil || strings.EqualFold(host, "localhost") {
		return true
	}
	public, err := url.Parse(c.URL())
	return err == nil && strings.EqualFold(host, public.Hostname())
}
