package config

import (
	"encoding/base64"
	"net/url"
	"regexp"
	"strings"
	"sync"
)

// minSecret is the length below which a value is so likely to occur by chance that hiding it would garble answers.
const minSecret = 5

// minKeyInPath is the length below which a part of a path is taken for a name.
const minKeyInPath = 20

var (
	credentialName = lazily(`(?i)(key|token|auth|pass|pwd|jwt|session)($|[^a-z])|authoriz|authentic|secret|passw|passphrase|cookie|credential|signature|^(sig|appid)$`)
	// harmlessName is a name that only looks like a credential's.
	harmlessName = lazily(`(?i)(cache|sort|project|space|partition|idempotency)[_-]?key|[_-](url|host|type|method|version|mode|user|name|file|dir|limit|timeout|ttl|enabled)$`)
	// publicHeader is a header that describes the request or its sender.
	publicHeader = lazily(`(?i)^(accept.*|content-.*|user-agent|origin|.*referer|x-title|.*[-_](version|model|host|region))$`)
	// standIn is what people give a server that needs no key.
	standIn = lazily(`(?i)^(sk-)?(ollama|empty|dummy|local(ai|host)?|lm-?studio|llama[.-]?cpp|vllm|none|no[_-]?key(-required)?|` +
		`not[_-]?(needed|required|used|set)|unused|ignored|anything|placeholder|changeme|default|example|secret|password|token|api[_-]?key|x+|true|false)$`)
	// ordinary is a word, a short number, a date, a locale, a media type, a host or a site.
	ordinary = lazily(`^([A-Z]?[a-z]{1,11}|[0-9.]{1,7}|\d{4}-\d\d-\d\d|[a-z]{2}[_-][A-Z]{2}|(application|text)/[a-z.+-]+|` +
		`(https?://)?([a-z0-9-]+\.)+([a-z]{2,8}|\d{1,3})(:\d+)?/?)$`)
	schemeAndCredential = lazily(`^([A-Za-z-]+) +(.+)$`)
	// localPath is a path or a list of them. A key in base64 may start with a slash too, but soon has a + or an =, or is long.
	localPath = lazily(`^(~|\.{0,2}|[A-Za-z]:)([/\\][^/\\+=]{0,32})+$`)
	// keyInPath is a part of a path that is in mixed case, in hex or a UUID, as the key of a webhook is.
	keyInPath = lazily(`[a-z].*[A-Z]|[A-Z].*[a-z]|[0-9a-f]{32}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	// namedArg is --flag=value, NAME=value or a header.
	namedArg = lazily(`^([\w.-]+)(=|: ?)(.*)$`)
)

// lazily compiles a pattern at its first use. These are large, and most configs need few of them.
func lazily(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// namesCredential tells whether a header, query field or variable of this name holds a secret.
func namesCredential(name string) bool {
	return credentialName().MatchString(name) && !harmlessName().MatchString(name)
}

// keep notes a credential as a secret, and tells whether it is one.
func (l *loader) keep(value string) bool {
	value = strings.TrimSpace(value)
	secret := len(value) >= minSecret && !standIn().MatchString(value)
	if secret {
		l.secrets = append(l.secrets, value)
	}
	return secret
}

// keepUnlessOrdinary is keep for a value that may be a secret only because it came from the environment.
func (l *loader) keepUnlessOrdinary(value string) {
	if !ordinary().MatchString(strings.TrimSpace(value)) {
		l.keep(value)
	}
}

// filled returns the values that ${NAME} put into a key.
func (l *loader) filled(k key) []string { return l.entries[k.String()].filled }

func (l *loader) keepFromHeader(k key, name, value string) {
	if !publicHeader().MatchString(name) {
		for _, part := range l.filled(k) {
			l.keepUnlessOrdinary(part)
		}
	}
	l.keepCredential(name, value)
}

// keepCredential notes a value, and its parts, if its name or its scheme says that it is a credential.
func (l *loader) keepCredential(name, value string) {
	scheme, credential := "", value
	if parts := schemeAndCredential().FindStringSubmatch(value); parts != nil {
		scheme, credential = strings.ToLower(parts[1]), parts[2]
	}
	if isCredential := namesCredential(name) || scheme == "bearer" || scheme == "basic"; !isCredential || !l.keep(credential) {
		return
	}
	l.keep(value)
	if pair, err := base64.StdEncoding.DecodeString(credential); scheme == "basic" && err == nil {
		user, password, _ := strings.Cut(string(pair), ":")
		l.keepLogin(user, password)
	}
	if strings.EqualFold(name, "cookie") {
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
			decoded, _ := url.QueryUnescape(written) // what does not decode is kept as written
			l.keep(written)
			l.keep(decoded)
		}
	}
	for _, part := range l.filled(k) {
		if part = strings.TrimSpace(part); strings.Contains(u.RawQuery, part) || strings.Contains(u.User.String(), part) {
			l.keepUnlessOrdinary(part)
		}
		for segment := range strings.SplitSeq(u.EscapedPath(), "/") {
			if len(segment) >= minKeyInPath && keyInPath().MatchString(segment) && strings.Contains(part, segment) {
				l.keep(segment)
			}
		}
	}
}

// keepFromArgs notes the secrets in a command line, where a value's name is in its argument or the one before.
func (l *loader) keepFromArgs(k key, args []string) {
	for i, value := range args {
		name := ""
		switch parts := namedArg().FindStringSubmatch(value); {
		case parts != nil && !strings.HasPrefix(parts[3], "//"):
			name, value = parts[1], parts[3]
		case i > 0 && strings.HasPrefix(args[i-1], "-") && !strings.Contains(args[i-1], "=") && !strings.HasPrefix(value, "-") && !localPath().MatchString(value):
			name = args[i-1]
		}
		l.keepFromSetting(k.item(i), name, value)
	}
}

// keepFromSetting notes the secrets in an argument or a variable for a child process. Paths stay, since tools answer with them.
func (l *loader) keepFromSetting(k key, name, value string) {
	for _, part := range l.filled(k) {
		if !localPath().MatchString(part) {
			l.keepUnlessOrdinary(part)
		}
	}
	l.keepCredential(name, value)
	if u, err := url.Parse(value); err == nil && u.Host != "" {
		l.keepFromURL(k, u)
	}
}

// keepLogin notes a password, or a token that is given as a user with none.
func (l *loader) keepLogin(user, password string) {
	if l.keep(password); password == "" {
		l.keepUnlessOrdinary(user)
	}
}
