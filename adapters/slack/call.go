package slack

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
	"time"

	slackgo "github.com/slack-go/slack"

	"bobbin/internal/chat"
)

const (
	callTimeout = 15 * time.Second
	leastWait   = time.Second // after a rate limit that names no wait
	// workspaceWait tells apart the two limits on posting, which Slack does not name: a channel's
	// lifts within seconds, and the workspace's takes at least this long.
	workspaceWait = 10 * time.Second

	postMessage = "chat.postMessage"
)

// The fixes that an operator can make.
const (
	fixBotToken = "set slack.bot_token (SLACK_BOT_TOKEN) to the Bot User OAuth Token, xoxb-…, from the app's OAuth & Permissions page"
	fixAppToken = "set slack.app_token (SLACK_APP_TOKEN) to an App-Level Token, xapp-…, with the scope connections:write, " +
		"from the app's Basic Information page"
	fixScopes     = "add what is missing under OAuth & Permissions > Bot Token Scopes, and reinstall the app"
	fixNetwork    = "check the network, any proxy, and slack.api_url"
	fixSocketMode = "switch on Socket Mode in the app's settings"
	fixConsumers  = "stop the other deployments, or give each a Slack app of its own"
)

var (
	errHeldBack = errors.New("held back until Slack's rate limit lifts")
	// errEmptyReply stands for a reply such as "{}", which slack-go takes for a success.
	errEmptyReply = errors.New("the reply is empty")
)

// call makes one attempt at a method of the Web API, unless Slack has said to leave it alone.
// It fails with a *chat.SendError.
func (a *Adapter) call(ctx context.Context, method, channel string, do func(context.Context) error) error {
	return a.callWithin(ctx, callTimeout, method, channel, do)
}

func (a *Adapter) callWithin(ctx context.Context, timeout time.Duration, method, channel string, do func(context.Context) error) error {
	inChannel := method + " " + channel
	if wait := a.gate.Closed(method, inChannel); wait > 0 {
		return &chat.SendError{Failure: chat.Later, RetryAfter: wait, Err: fmt.Errorf("%s: %w", method, errHeldBack)}
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var asked, connected atomic.Bool
	err := do(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { asked.Store(true) },
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	}))
	if err == nil {
		return nil
	}
	failure := classify(fmt.Errorf("%s: %w", method, err))
	switch wait := failure.RetryAfter; {
	case asked.Load() && !connected.Load():
		failure.Failure = chat.Later
	case wait > 0 && wait < workspaceWait && method == postMessage:
		a.gate.Close(inChannel, wait)
	case wait > 0:
		a.gate.Close(method, wait)
	}
	return failure
}

func classify(err error) *chat.SendError {
	failure := &chat.SendError{Failure: chat.Unsure, Err: err}
	limit, limited := errors.AsType[*slackgo.RateLimitedError](err)
	refusal, coded := errors.AsType[slackgo.SlackErrorResponse](err)
	switch status := statusOf(err); {
	case limited:
		failure.Failure, failure.RetryAfter = chat.Later, max(limit.RetryAfter, leastWait)
	case status == http.StatusTooManyRequests, refusal.Err == "ratelimited", refusal.Err == "rate_limited":
		failure.Failure, failure.RetryAfter = chat.Later, leastWait
	case refusal.Err == "missing_scope":
		failure.Failure, failure.Err = chat.Later, fmt.Errorf("%w %s; %s", err, refusal.Needed, fixScopes)
	case unauthorized(err):
		failure.Failure, failure.Err = chat.Later, fmt.Errorf("%w; %s", err, fixBotToken)
	case coded:
		failure.Failure = failureOf(refusal.Err)
	case status == http.StatusRequestEntityTooLarge:
		failure.Failure = chat.Refused
	case status >= 400 && status < 500:
		failure.Failure = chat.Later
	}
	return failure
}

func failureOf(code string) chat.Failure {
	switch code {
	case "internal_error", "fatal_error":
		return chat.Unsure
	case "service_unavailable", "request_timeout", "team_added_to_org", "org_login_required":
		return chat.Later
	case "message_not_found", "cant_update_message", "cant_delete_message", "edit_window_closed":
		return chat.Missing
	case "channel_not_found", "not_in_channel", "is_archived", "thread_not_found", "invalid_thread_ts", "cannot_reply_to_message",
		"access_denied", "ekm_access_denied", "team_access_not_granted", "messages_tab_disabled":
		return chat.Gone
	}
	if strings.HasPrefix(code, "restricted_action") {
		return chat.Gone
	}
	return chat.Refused // invalid_blocks, msg_too_long and their many kin
}

// refused is a failure that no retry will cure.
func refused(err error) error { return &chat.SendError{Failure: chat.Refused, Err: err} }

// later is the failure of a read, which took no effect whatever went wrong.
func later(err error) error {
	return &chat.SendError{Failure: chat.Later, RetryAfter: max(retryAfter(err), leastWait), Err: err}
}

// unauthorized tells whether only the operator can cure err, with another token or scope.
func unauthorized(err error) bool {
	switch codeOf(err) {
	case "invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive", "missing_scope", "not_allowed_token_type":
		return true
	}
	return false
}

// codeOf returns Slack's error code in err, or "".
func codeOf(err error) string {
	refusal, _ := errors.AsType[slackgo.SlackErrorResponse](err)
	return refusal.Err
}

// statusOf returns the HTTP status in err, or 0.
func statusOf(err error) int {
	status, _ := errors.AsType[slackgo.StatusCodeError](err)
	return status.Code
}

// retryAfter returns how long a rate limit in err asks to wait, or 0.
func retryAfter(err error) time.Duration { return chat.Classify(err).RetryAfter }
