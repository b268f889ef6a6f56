package discord

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bwmarrin/discordgo"

	"bobbin/internal/chat"
	"bobbin/internal/pace"
)

const (
	globalBucket = "global"
	tokenBucket  = "token"
	// badTokenRest keeps a revoked token far from the 10,000 refusals that get an address banned.
	badTokenRest = 30 * time.Second
	// unstatedWait is for a 429 that names no time.
	unstatedWait = 5 * time.Second
	maxResponse  = 32 << 20
)

var errRateLimited = errors.New("held back by Discord's rate limit")

// limiter is the transport under discordgo. It sends requests to the configured address, and
// refuses at once those that Discord has said it would refuse.
type limiter struct {
	base string
	next http.RoundTripper

	gate   pace.Gate
	hashes sync.Map // by route, Discord's name for the bucket that it shares with other routes
}

func (l *limiter) RoundTrip(req *http.Request) (*http.Response, error) {
	route, resource := routeOf(req)
	if strings.Contains(route, "/interactions/") {
		return l.forward(req) // answering a press needs no bot token and has no limit
	}
	if wait := l.gate.Closed(tokenBucket); wait > 0 {
		return nil, later(errBadToken, wait)
	}
	if wait := l.gate.Closed(globalBucket, l.bucket(route, resource)); wait > 0 {
		return nil, later(errRateLimited, wait)
	}
	res, err := l.forward(req)
	if err != nil {
		return nil, err
	}
	if hash := res.Header.Get("X-RateLimit-Bucket"); hash != "" {
		l.hashes.Store(route, hash)
	}
	if err := l.observe(res, l.bucket(route, resource)); err != nil {
		res.Body.Close()
		return nil, err
	}
	return res, nil
}

// observe closes the gates that a response calls for, and returns an error if it is a refusal.
func (l *limiter) observe(res *http.Response, bucket string) error {
	reset := seconds(res.Header.Get("X-RateLimit-Reset-After"))
	switch {
	case res.StatusCode == http.StatusUnauthorized:
		l.gate.Close(tokenBucket, badTokenRest)
		return later(errBadToken, badTokenRest)
	case res.StatusCode == http.StatusTooManyRequests:
		var body struct {
			RetryAfter json.Number `json:"retry_after"`
			Global     bool        `json:"global"`
		}
		data, _ := io.ReadAll(res.Body)
		// A page in place of JSON comes from Discord's proxy, which limits the whole address.
		if json.Unmarshal(data, &body) != nil || body.Global || res.Header.Get("X-RateLimit-Global") != "" {
			bucket = globalBucket
		}
		wait := cmp.Or(seconds(body.RetryAfter.String()), seconds(res.Header.Get("Retry-After")), reset, unstatedWait)
		l.gate.Close(bucket, wait)
		return later(errRateLimited, wait)
	case res.Header.Get("X-RateLimit-Remaining") == "0":
		l.gate.Close(bucket, reset)
	}
	return nil
}

// forward sends a request. One that fails before it has a connection cannot have taken effect.
func (l *limiter) forward(req *http.Request) (*http.Response, error) {
	target, err := url.Parse(l.base + "/" + strings.TrimPrefix(req.URL.String(), discordgo.EndpointDiscord))
	if err != nil {
		return nil, later(errors.New("discord.api_url is not a URL"), 0)
	}
	var sought, connected atomic.Bool
	req = req.WithContext(httptrace.WithClientTrace(req.Context(), &httptrace.ClientTrace{
		GetConn: func(string) { sought.Store(true) },
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	}))
	req.URL, req.Host = target, ""
	res, err := l.next.RoundTrip(req)
	switch {
	case err == nil:
		res.Body = http.MaxBytesReader(nil, res.Body, maxResponse)
	case sought.Load() && !connected.Load():
		err = later(err, 0)
	}
	return res, err
}

func (l *limiter) bucket(route, resource string) string {
	if hash, ok := l.hashes.Load(route); ok {
		route = hash.(string)
	}
	return route + " " + resource
}

// routeOf splits a request into its route, without ids, and its first id: the channel or server
// for which the route's limit is counted.
func routeOf(req *http.Request) (route, resource string) {
	parts := strings.Split(req.URL.Path, "/")
	for i, part := range parts {
		if part != "" && '0' <= part[0] && part[0] <= '9' {
			resource, parts[i] = cmp.Or(resource, part), ""
		}
	}
	return req.Method + strings.Join(parts, "/"), resource
}

// seconds reads a wait, which is 0 if it is absent and a day at most.
func seconds(text string) time.Duration {
	if n, _ := strconv.ParseFloat(text, 64); n > 0 {
		return time.Duration(min(n, 24*60*60) * float64(time.Second))
	}
	return 0
}

func later(err error, wait time.Duration) error {
	return &chat.SendError{Failure: chat.Later, RetryAfter: wait, Err: err}
}
