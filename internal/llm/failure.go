package llm

import (
	"cmp"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// failure is why one attempt gave no reply.
type failure struct {
	cause     Cause
	said, fix string // what happened, which may quote a secret, and what the operator can do

	retry     bool          // the same request may succeed
	ofRequest bool          // it says nothing of the model's health
	slow      bool          // a deadline passed
	wait      time.Duration // as the provider asked

	status  int
	body    string // the provider's refusal, in lower case
	context int    // the size of a context that was overrun without a refusal
}

func (f *failure) Error() string { return f.said }

const (
	fixAddress = "check model.base_url (or OPENAI_BASE_URL), which usually ends in /v1"
	fixWindow  = "lower model.context_tokens and model.max_output_tokens, or give the model a larger context"
	fixKey     = "check model.api_key (or OPENAI_API_KEY), and that it may use this model"
)

// signs are what a refusal's body can show whatever its status, the most telling first.
// "Exceeded your current quota" is not one: Gemini says it of a limit that lifts within a minute.
var signs = []struct {
	pattern *regexp.Regexp
	means   failure
}{
	{regexp.MustCompile(`insufficient_quota|credit_balance_exhausted|credit balance is too low|spend_limit_(exceeded|reached)|organization_usage_limit_exceeded|exceeded_current_quota_error|insufficient balance|arrearage`),
		failure{cause: NoCredit, fix: "add credit to the account, or raise its spending limit"}},
	{regexp.MustCompile(overflow + `|` + outputTooLarge),
		failure{cause: TooLong, ofRequest: true, fix: fixWindow}},
	{regexp.MustCompile(`tool_use_failed|error parsing tool call`),
		failure{retry: true, ofRequest: true}},
	{regexp.MustCompile(`content_filter\b|content_policy|content management policy|data_inspection_failed|content exists risk|was flagged`),
		failure{cause: Filtered, ofRequest: true}},
	{regexp.MustCompile(`invalid_api_key|api_key_invalid|api key not valid|valid api key|authentication_error`),
		failure{cause: Misconfigured, fix: fixKey}},
	{regexp.MustCompile(`does not support tools|enable-auto-tool-choice|--jinja|support tool use|tool calling.? is not supported`),
		failure{cause: Misconfigured, fix: `turn on tool calls in the server, or set model.protocol = "text"`}},
	{regexp.MustCompile(`reasoning_effort|v1/responses (instead|endpoint)|only supported in v1/responses`),
		failure{cause: Misconfigured, fix: `set model.api = "responses", or correct reasoning_effort in model.body`}},
}

const (
	overflow = `context_length_exceeded|exceeds the context window|exceed the configured limit|maximum context length|` +
		`prompt is too long|input token count.*exceeds the maximum|range of input length|exceeded model token limit|` +
		`reduce the length of the messages|exceed_context_size_error|(greater|longer) than the context length|request too large`
	outputTooLarge = `max_(completion_|output_)?tokens.{0,80}(too large|less than or equal|at most|valid range|maximum allowed)|range of max_tokens`
)

var retryDelay = regexp.MustCompile(`retrydelay\\?"?:\s*\\?"([\d.]+)s`)

// refusal classifies a provider's error. One that came inside a stream has no status or header.
func refusal(status int, header http.Header, body []byte) *failure {
	body = body[:min(len(body), maxErrorBody)]
	message, code := describe(body)
	text := strings.ToLower(string(body))
	said, wait := message, retryAfter(header, text)
	switch {
	case status != 0:
		said = strings.TrimSuffix(fmt.Sprintf("HTTP %d: %s", status, cmp.Or(message, header.Get("Location"))), ": ")
	case code == 0 && strings.Contains(text, "invalid_request_error"):
		status = http.StatusBadRequest
	default:
		status, said = code, cmp.Or(message, "an error in the stream")
	}
	f := byStatus(status, wait > 0)
	for _, sign := range signs {
		if sign.pattern.MatchString(text) {
			f = sign.means
			break
		}
	}
	f.said, f.wait, f.status, f.body = said, wait, status, text
	return &f
}

func byStatus(status int, toldToWait bool) failure {
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return failure{cause: Misconfigured, fix: fixKey}
	case http.StatusPaymentRequired:
		if !toldToWait {
			return signs[0].means
		}
		return failure{retry: true}
	case http.StatusNotFound, http.StatusMethodNotAllowed:
		return failure{cause: Misconfigured, fix: fixAddress + ", and model.name (or MODEL)"}
	case http.StatusRequestEntityTooLarge:
		return failure{cause: TooLong, ofRequest: true, fix: fixWindow}
	case 0, http.StatusRequestTimeout, http.StatusConflict, http.StatusTooEarly, http.StatusTooManyRequests:
		return failure{retry: true}
	}
	switch {
	case status < http.StatusBadRequest: // a redirect or a web page
		return failure{cause: Misconfigured, fix: fixAddress}
	case status < 498: // Groq's 498 and 499 are passing
		return failure{cause: Misconfigured, ofRequest: true, fix: "check model.name and model.body"}
	}
	return failure{retry: true}
}

// describe finds the message, and any HTTP status, in the many shapes of an error. It takes
// nothing else, since some providers quote the request.
func describe(body []byte) (message string, status int) {
	var list []json.RawMessage
	var fields struct {
		Error, Message, Detail, Msg, Code json.RawMessage
		Loc                               []any
	}
	switch {
	case json.Unmarshal(body, &message) == nil:
		return message, 0
	case json.Unmarshal(body, &list) == nil && len(list) > 0:
		return describe(list[0])
	case json.Unmarshal(body, &fields) != nil && strings.HasPrefix(strings.TrimSpace(string(body)), "<"):
		return "a web page, not an API's reply", 0
	case !json.Valid(body):
		return string(body), 0
	}
	for _, inner := range []json.RawMessage{fields.Error, fields.Message, fields.Detail, fields.Msg} {
		if message == "" && len(inner) > 0 {
			message, status = describe(inner)
		}
	}
	if len(fields.Loc) > 0 {
		message += fmt.Sprint(" ", fields.Loc)
	}
	if code, _ := strconv.Atoi(strings.Trim(string(fields.Code), `"`)); code >= 400 && code < 600 {
		status = code
	}
	return message, status
}

func retryAfter(header http.Header, body string) time.Duration {
	waits := []string{header.Get("Retry-After-Ms") + "ms", header.Get("Retry-After") + "s"}
	if match := retryDelay.FindStringSubmatch(body); match != nil {
		waits = append(waits, match[1]+"s")
	}
	for _, text := range waits {
		if wait, err := time.ParseDuration(text); err == nil {
			return min(max(wait, 0), 24*time.Hour)
		}
	}
	if at, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return min(max(time.Until(at), 0), 24*time.Hour)
	}
	return 0
}

// asFailure classifies any error of a request.
func asFailure(err error) *failure {
	if f, ok := errors.AsType[*failure](err); ok {
		return f
	}
	dial, ok := errors.AsType[*url.Error](err)
	if !ok {
		return &failure{retry: true, said: "its reply broke off or cannot be read: " + err.Error()}
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted || errors.Is(err, http.ErrSchemeMismatch) {
		return &failure{cause: Misconfigured, said: dial.Err.Error(), fix: fixAddress}
	}
	return &failure{retry: true, said: dial.Err.Error(), fix: "see that the server is running, and " + fixAddress}
}
