package discord

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/bwmarrin/discordgo"

	"bobbin/internal/chat"
	"bobbin/internal/config"
	"bobbin/internal/lenient"
)

const (
	callTimeout     = 15 * time.Second
	transferTimeout = time.Minute
)

// api makes single attempts at Discord's REST API. Its errors are all *chat.SendError.
type api struct {
	// session never opens a socket, so a stuck gateway cannot hold up a call.
	session *discordgo.Session
}

func newAPI(cfg config.Discord, transport http.RoundTripper) *api {
	s := newSDKSession(cfg.Token)
	s.Client = &http.Client{
		Transport:     &limiter{base: strings.TrimSuffix(cfg.APIURL, "/"), next: transport},
		CheckRedirect: noRedirects,
	}
	return &api{session: s}
}

func noRedirects(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

// newSDKSession returns a session that retries nothing, keeps nothing and logs nothing.
func newSDKSession(token string) *discordgo.Session {
	s, _ := discordgo.New("Bot " + token) // it never fails
	s.ShouldReconnectOnError, s.ShouldRetryOnRateLimit, s.MaxRestRetries = false, false, 0
	s.StateEnabled, s.LogLevel = false, discordgo.LogError-1
	return s
}

func (a *api) token() string { return strings.TrimPrefix(a.session.Token, "Bot ") }

func get[T any](ctx context.Context, a *api, url string) (result T, err error) {
	err = a.call(ctx, http.MethodGet, url, nil, &result)
	return result, err
}

// call sends body as JSON and decodes the response into result. Either may be nil.
func (a *api) call(ctx context.Context, method, url string, body, result any) error {
	var data []byte
	if body != nil {
		var err error
		if data, err = json.Marshal(body); err != nil {
			return &chat.SendError{Failure: chat.Refused, Err: err}
		}
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return a.send(ctx, method, url, "application/json", data, result)
}

// upload is a POST of body together with a file.
func (a *api) upload(ctx context.Context, url string, body any, file chat.File, result any) error {
	contentType, data, err := discordgo.MultipartBodyWithJSON(body, []*discordgo.File{
		{Name: file.Name, ContentType: "text/plain; charset=utf-8", Reader: strings.NewReader(file.Text)},
	})
	if err != nil {
		return &chat.SendError{Failure: chat.Refused, Err: err}
	}
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	return a.send(ctx, http.MethodPost, url, contentType, data, result)
}

func (a *api) send(ctx context.Context, method, url, contentType string, body []byte, result any) error {
	// discordgo's buckets queue calls behind each other, sleep without a context and are never
	// freed. So each call gets one of its own, and limiter keeps the limits.
	bucket := discordgo.NewRatelimiter().LockBucket("")
	data, err := a.session.RequestWithLockedBucket(method, url, contentType, body, bucket, 0, discordgo.WithContext(ctx))
	if err == nil && result != nil {
		if err = lenient.Decode(data, result); err != nil {
			err = fmt.Errorf("read Discord's response: %w", err)
		}
	}
	if err != nil {
		return classify(err)
	}
	return nil
}
