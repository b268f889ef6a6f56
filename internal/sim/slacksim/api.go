package slacksim

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"bobbin/internal/pace"
	"bobbin/internal/sim"
)

// method is one method of the Web API.
type method struct {
	serve     func(*Server, url.Values) reply // runs with s.mu held
	scope     string
	perMinute int
	verb      sim.Verb // set for the writes, which can be given faults
}

var methods = map[string]method{
	"apps.connections.open":        {serve: (*Server).openConnection, perMinute: 50},
	"auth.test":                    {serve: (*Server).authTest},
	"users.info":                   {serve: (*Server).userInfo, scope: "users:read", perMinute: 100},
	"usergroups.list":              {serve: (*Server).listGroups, scope: "usergroups:read", perMinute: 20},
	"usergroups.users.list":        {serve: (*Server).listMembers, scope: "usergroups:read", perMinute: 20},
	"files.info":                   {serve: (*Server).fileInfo, scope: "files:read", perMinute: 100},
	"users.conversations":          {serve: (*Server).conversations, perMinute: 50},
	"conversations.info":           {serve: (*Server).channelInfo, scope: "channels:read", perMinute: 50},
	"conversations.history":        {serve: (*Server).history, perMinute: 50},
	"conversations.replies":        {serve: (*Server).thread, perMinute: 50},
	"assistant.threads.setStatus":  {serve: (*Server).setStatus, scope: "chat:write", perMinute: 600},
	"chat.postMessage":             {(*Server).postMessage, "chat:write", 300, sim.Create},
	"chat.update":                  {(*Server).update, "chat:write", 50, sim.Update},
	"chat.delete":                  {(*Server).deleteMessage, "chat:write", 50, sim.Remove},
	"files.getUploadURLExternal":   {serve: (*Server).beginUpload, scope: "files:write", perMinute: 100},
	"files.completeUploadExternal": {(*Server).completeUpload, "files:write", 100, sim.Create},
}

// channelPosts is one post a second, with a short burst tolerated.
var channelPosts = pace.Rate{N: 5, Per: 5 * time.Second}

type reply struct {
	status int
	wait   time.Duration
	body   Object
}

func ok(body Object) reply {
	body["ok"] = true
	return reply{status: http.StatusOK, body: body}
}

// failed is how Slack refuses most things: with status 200.
func failed(code string) reply {
	return reply{status: http.StatusOK, body: Object{"ok": false, "error": code}}
}

func limited(wait time.Duration) reply {
	return reply{status: http.StatusTooManyRequests, wait: wait, body: failed("ratelimited").body}
}

func (re reply) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	if re.wait > 0 {
		w.Header().Set("Retry-After", fmt.Sprint(math.Ceil(re.wait.Seconds())))
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(re.status)
	_, _ = w.Write(encode(re.body))
}

// Fail is a handler that answers with one of Slack's error codes.
func Fail(code string) http.HandlerFunc { return failed(code).ServeHTTP }

// Limit is a handler that answers 429.
func Limit(wait time.Duration) http.HandlerFunc { return limited(wait).ServeHTTP }

// Handle has a handler answer a method's calls in Slack's place, until it is set to nil.
func (s *Server) Handle(method string, handler http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handlers[method] = handler
}

// Calls returns how often a method has been called.
func (s *Server) Calls(method string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calls[method]
}

// Withhold takes scopes away from the bot's token.
func (s *Server) Withhold(scopes ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scopes = slices.DeleteFunc(s.scopes, func(scope string) bool { return slices.Contains(scopes, scope) })
}

// Shut answers every call on a channel's messages with a code such as "is_archived". An empty code ends that.
func (s *Server) Shut(channel, code string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shut[channel] = code
}

func (s *Server) serveAPI(w http.ResponseWriter, r *http.Request) {
	if r.ParseForm() != nil {
		panic(http.ErrAbortHandler) // the caller died halfway
	}
	name := r.PathValue("method")
	s.mu.Lock()
	s.calls[name]++
	handler := s.handlers[name]
	w.Header().Set("X-OAuth-Scopes", strings.Join(s.scopes, ","))
	s.mu.Unlock()
	if handler == nil {
		handler = s.call(name, r).ServeHTTP
	}
	handler(w, r)
}

func (s *Server) call(name string, r *http.Request) reply {
	m, known := methods[name]
	if !known {
		s.record.Problem("unknown method %s", name)
		return failed("unknown_method")
	}
	if code := checkToken(name, r); code != "" {
		return failed(code)
	}
	wait := s.record.Spend(name, pace.Rate{N: m.perMinute, Per: time.Minute})
	if wait == 0 && name == "chat.postMessage" {
		wait = s.record.Spend(r.Form.Get("channel"), channelPosts)
	}
	if wait > 0 {
		return limited(wait)
	}
	fault := sim.None
	if m.verb != "" {
		fault = s.record.Fate(sim.Write{Verb: m.verb, Text: readContent(r.Form).text})
	}
	switch fault {
	case sim.RateLimited:
		return limited(time.Second)
	case sim.Unavailable:
		return reply{status: http.StatusServiceUnavailable}
	case sim.Rejected:
		return failed("invalid_blocks")
	}
	defer fault.Swallow(r)
	return s.serve(m, r.Form)
}

func (s *Server) serve(m method, args url.Values) reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	if refusal, lacks := s.lacks(m.scope); lacks {
		return refusal
	}
	if code := s.shut[cmp.Or(args.Get("channel"), args.Get("channel_id"))]; code != "" && m.scope != "channels:read" {
		return failed(code)
	}
	return m.serve(s, args)
}

func (s *Server) lacks(scope string) (reply, bool) {
	refusal := failed("missing_scope")
	refusal.body["needed"] = scope
	return refusal, scope != "" && !slices.Contains(s.scopes, scope)
}

func checkToken(method string, r *http.Request) (code string) {
	want := BotToken
	if method == "apps.connections.open" {
		want = AppToken
	}
	switch cmp.Or(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), r.Form.Get("token")) {
	case want:
		return ""
	case "":
		return "not_authed"
	case BotToken, AppToken:
		return "not_allowed_token_type"
	}
	return "invalid_auth"
}
