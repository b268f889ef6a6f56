package discordsim

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"strings"
	"time"

	"bobbin/internal/pace"
	"bobbin/internal/sim"
)

const apiPrefix = "/api/v9"

var (
	globalRate = pace.Rate{N: 50, Per: time.Second}
	writeRate  = pace.Rate{N: 5, Per: 5 * time.Second} // for each verb in each channel
)

// route is one operation of the REST API. Its handler runs under the server's lock.
type route struct {
	pattern string
	verb    sim.Verb // set if it writes a message
	handle  func(call) reply
}

type reply struct {
	status int
	body   any
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	for _, r := range []route{
		{"GET /gateway", "", func(call) reply { return ok(Object{"url": s.socketURL(gatewayPath)}) }},
		{"GET /gateway/bot", "", s.gatewayBot},
		{"GET /applications/@me", "", s.application},
		{"GET /users/@me", "", func(call) reply { return ok(user(BotID)) }},
		{"GET /users/@me/guilds", "", s.ownGuilds},
		{"GET /guilds/{guild}", "", func(c call) reply {
			return ok(Object{"id": c.guild.id, "name": guildName, "roles": c.guild.wireRoles()})
		}},
		{"GET /guilds/{guild}/roles", "", func(c call) reply { return ok(c.guild.wireRoles()) }},
		{"GET /guilds/{guild}/members/{user}", "", s.getMember},
		{"GET /guilds/{guild}/channels", "", func(c call) reply { return ok(s.guildChannels(c.guild)) }},
		{"GET /guilds/{guild}/threads/active", "", func(c call) reply { return ok(Object{"threads": s.activeThreads(c.guild)}) }},
		{"GET /channels/{channel}", "", func(c call) reply { return ok(c.channel.wire()) }},
		{"PATCH /channels/{channel}", "", s.editChannel},
		{"POST /channels/{channel}/typing", "", s.typing},
		{"GET /channels/{channel}/threads/archived/public", "", s.archivedThreads},
		{"GET /channels/{channel}/messages", "", s.history},
		{"POST /channels/{channel}/messages", sim.Create, s.createMessage},
		{"GET /channels/{channel}/messages/{message}", "", s.getMessage},
		{"PATCH /channels/{channel}/messages/{message}", sim.Update, s.editMessage},
		{"DELETE /channels/{channel}/messages/{message}", sim.Remove, s.deleteMessage},
		{"POST /channels/{channel}/messages/{message}/threads", "", s.createThread},
		{"POST /interactions/{id}/{token}/callback", "", s.respond},
	} {
		mux.HandleFunc(strings.Replace(r.pattern, " ", " "+apiPrefix, 1), func(w http.ResponseWriter, req *http.Request) { s.serve(r, w, req) })
	}
	mux.HandleFunc("GET /attachments/{message}/{index}", s.serveFile)
	mux.HandleFunc(gatewayPath, s.serveSocket)
	mux.HandleFunc(resumePath, s.serveSocket)
	mux.HandleFunc("/", func(w http.ResponseWriter, req *http.Request) {
		s.record.Problem("no route for %s %s", req.Method, req.URL.Path)
		http.NotFound(w, req)
	})
	return mux
}

func (s *Server) currentSettings() Settings {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.settings
}

func (s *Server) intercepted(w http.ResponseWriter, req *http.Request) bool {
	intercept := s.currentSettings().Intercept
	return intercept != nil && intercept(w, req)
}

func (s *Server) serve(r route, w http.ResponseWriter, req *http.Request) {
	if s.intercepted(w, req) {
		return
	}
	c, fault := call{Request: req}, sim.None
	res := s.admit(r, &c, s.currentSettings().Token, w.Header())
	if res.status == 0 && r.verb != "" {
		fault, res = s.fate(r.verb, c, w.Header())
	}
	s.locked(func() {
		if res.status == 0 {
			res = s.handle(r, c)
		}
		s.stats.Calls = append(s.stats.Calls, fmt.Sprint(req.Method, " ", strings.TrimPrefix(req.URL.Path, apiPrefix), " ", res.status))
	})
	fault.Swallow(req)
	w.Header().Set("Content-Type", "application/json")
	if w.WriteHeader(res.status); res.body != nil {
		_, _ = w.Write(encode(res.body))
	}
}

// admit reads a call and checks its token and its rate limits. The zero reply lets it in.
func (s *Server) admit(r route, c *call, token string, h http.Header) reply {
	if err := c.read(); err != nil {
		return s.invalid("the body of %s: %v", r.pattern, err)
	}
	if c.PathValue("token") != "" {
		return reply{} // an interaction carries its own token, and has no global limit
	}
	if c.Header.Get("Authorization") != "Bot "+token {
		return failure(http.StatusUnauthorized, 0, "401: Unauthorized")
	}
	if wait := s.record.Spend("global", globalRate); wait > 0 {
		return limited(h, wait, true)
	}
	if r.verb == "" {
		return reply{}
	}
	bucket := string(r.verb) + c.PathValue("channel")
	h.Set("X-RateLimit-Bucket", string(r.verb))
	if wait := s.record.Spend(bucket, writeRate); wait > 0 {
		return limited(h, wait, false)
	}
	return reply{}
}

// fate returns a write's fault, and the reply if that keeps it from being stored.
func (s *Server) fate(verb sim.Verb, c call, h http.Header) (sim.Fault, reply) {
	var m message
	c.body.apply(&m)
	switch fault := s.record.Fate(sim.Write{Verb: verb, Text: shown(m.content)}); fault {
	case sim.RateLimited:
		return fault, limited(h, time.Second, false)
	case sim.Unavailable:
		return fault, reply{status: http.StatusServiceUnavailable}
	case sim.Rejected:
		return fault, failure(http.StatusBadRequest, 200000, "Message was blocked by automatic moderation")
	default:
		return fault, reply{}
	}
}

func (s *Server) handle(r route, c call) reply {
	if id := c.PathValue("guild"); id != "" {
		if c.guild = s.guild(id); c.guild == nil || c.guild.joined.IsZero() {
			return failure(http.StatusNotFound, 10004, "Unknown Guild")
		}
	}
	if id := c.PathValue("channel"); id != "" {
		if c.channel = s.channels[id]; c.channel == nil {
			return failure(http.StatusNotFound, 10003, "Unknown Channel")
		}
		if !c.channel.allows(View) {
			return missingAccess()
		}
		if m := s.messages[c.PathValue("message")]; m != nil && m.channel == c.channel {
			c.message = m
		}
	}
	return r.handle(c)
}

func (s *Server) gatewayBot(call) reply {
	return ok(Object{"url": s.socketURL(gatewayPath), "shards": 1, "session_start_limit": Object{
		"total": 1000, "remaining": s.settings.IdentifiesLeft, "reset_after": s.settings.IdentifyReset.Milliseconds(), "max_concurrency": 1,
	}})
}

func (s *Server) application(call) reply {
	app := Object{"id": BotID, "flags": 0, "interactions_endpoint_url": s.settings.Endpoint}
	if s.settings.ContentFlag {
		app["flags"] = 1 << 19
	}
	return ok(app)
}

func ok(body any) reply { return reply{http.StatusOK, body} }

func failure(status, code int, text string) reply {
	return reply{status, Object{"code": code, "message": text}}
}

func unknownMessage() reply     { return failure(http.StatusNotFound, 10008, "Unknown Message") }
func missingAccess() reply      { return failure(http.StatusForbidden, 50001, "Missing Access") }
func missingPermissions() reply { return failure(http.StatusForbidden, 50013, "Missing Permissions") }

func wrongChannelType() reply {
	return failure(http.StatusBadRequest, 50024, "Cannot execute action on this channel type")
}

// invalid refuses a request that no correct client would send, and fails the test.
func (s *Server) invalid(format string, args ...any) reply {
	s.record.Problem(format, args...)
	return failure(http.StatusBadRequest, 50035, "Invalid Form Body")
}

func limited(h http.Header, wait time.Duration, global bool) reply {
	h.Set("Retry-After", fmt.Sprint(math.Ceil(wait.Seconds())))
	if global {
		h.Set("X-RateLimit-Global", "true")
	} else {
		h.Set("X-RateLimit-Remaining", "0")
		h.Set("X-RateLimit-Reset-After", fmt.Sprintf("%.3f", wait.Seconds()))
	}
	return reply{http.StatusTooManyRequests, Object{"message": "You are being rate limited.", "retry_after": wait.Seconds(), "global": global}}
}

func encode(v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}
