package config

import (
	"encoding/base64"
	"net/url"
	"regexp"
	"strings"
)

// minSecret is the length below which a value is so likely to occur by chance that hiding it would garble answers.
const minSecret = 5

var (
	credentialName = regexp.MustCompile(`(?i)(key|token|auth|pass|pwd|jwt|session)($|[^a-z])|authoriz|authentic|secret|passw|passphrase|cookie|credential|signature|^(sig|appid)$`)
	// harmlessName is a name that only looks like a credential's.
	harmlessName = regexp.MustCompile(`(?i)(cache|sort|project|space|partition|idempotency)[_-]?key|[_-](url|host|type|method|version|mode|user|name)$`)
	// publicHeader is a header that describes the request or its sender.
	publicHeader = regexp.MustCompile(`(?i)^(accept.*|content-.*|user-agent|origin|.*referer|x-title|.*[-_](version|model|host|region))$`)
	// standIn is what people give a server that needs no key.
	standIn = regexp.MustCompile(`(?i)^(sk-)?(ollama|empty|dummy|local(ai|host)?|lm-?studio|llama[.-]?cpp|vllm|none|no[_-]?key(-required)?|` +
		`not[_-]?(needed|required|used|set)|unused|ignored|anything|placeholder|changeme|default|example|secret|password|token|api[_-]?key|x+|true|false)$`)
	// ordinary is a word, a short number, a date, a locale, a media type, a host or a site.
	ordinary = regexp.MustCompile(`^([A-Z]?[a-z]{1,11}|[0-9.]{1,7}|\d{4}-\d\d-\d\d|[a-z]{2}[_-][A-Z]{2}|(application|text)/[a-z.+-]+|` +
		`(https?://)?([a-z0-9-]+\.)+([a-z]{2,8}|\d{1,3})(:\d+)?/?)$`)
	schemeAndCredential = regexp.MustCompile(`^([A-Za-z-]+) +(.+)$`)
)

// namesCredential tells whether a header, query field or variable of this name holds a secret.
func namesCredential(name string) bool {
	return credentialName.MatchString(name) && !harmlessName.MatchString(name)
}

// keep notes a credential as a secret, and tells whether it is one.
func (l *loader) keep(value string) bool {
	value = strings.TrimSpace(value)
	secret := len(value) >= minSecret && !standIn.MatchString(value)
	if secret {
		l.secrets = append(l.secrets, value)
	}
	return secret
}

// keepUnlessOrdinary is keep for a value that may be a secret only because it came from the environment.
func (l *loader) keepUnlessOrdinary(value string) {
	if !ordinary.MatchString(strings.TrimSpace(value)) {
		l.keep(value)
	}
}

// filled returns the values that ${NAME} put into a key.
func (l *loader) filled(k key) []string { return l.entries[k.String()].filled }

func (l *loader) keepFromHeader(k key, value string) {
	if !publicHeader.MatchString(k.name()) {
		for _, part := range l.filled(k) {
			l.keepUnlessOrdinary(part)
		}
	}
	scheme, credential := "", value
	if parts := schemeAndCredential.FindStringSubmatch(value); parts != nil {
		scheme, credential = strings.ToLower(parts[1]), parts[2]
	}
	if isCredential := namesCredential(k.name()) || scheme == "bearer" || scheme == "basic"; !isCredential || !l.keep(credential) {
		return
	}
	l.keep(value)
	if pair, err := base64.StdEncoding.DecodeString(credential); scheme == "basic" && err == nil {
		user, password, _ := strings.Cut(string(pair), ":")
		l.keepLogin(user, password)
	}
	if strings.EqualFold(k.name(), "cookie") {
		for cookie := range strings.SplitSeq(value, ";") {
			_, content, _ := strings.Cut(cookie, "=")
			l.keepUnlessOrdinary(content)
		}
	}
}

func (l *loader) keepFromURL(k key, u *url.URL) {
	if u.User != nil {
		password, _ := u.User.Password()
		l.keepLogin(u.User.Username(), password)
		l.keep(base64.StdEncoding.EncodeToString([]byte(u.User.Username() + ":" + password))) // as it is sent
	}
	for pair := range strings.SplitSeq(u.RawQuery, "&") {
		if name, written, _ := strings.Cut(pair, "="); namesCredential(name) {
			decoded, _ := url.QueryUnescape(written) // the query has been checked
			l.keep(written)
			l.keep(decoded)
		}
	}
	for _, part := range l.filled(k) {
		if part = strings.TrimSpace(part); strings.Contains(u.RawQuery, part) || strings.Contains(u.User.String(), part) {
			l.keepUnlessOrdinary(part)
		}
	}
}

// keepLogin notes a password, or a token that is given as a user with none.
func (l *loader) keepLogin(user, password string) {
	if l.keep(password); password == "" {
		l.keepUnlessOrdinary(user)
	}
}
