package config

import (
	"net"
	"regexp"
	"strconv"
	"strings"
)

// minAPIToken keeps the token from being guessed, since nothing limits the tries.
const minAPIToken = 16

func (l *loader) console(k key, c *Console) {
	l.listen(k.at("listen"), c.Listen)
	if c.URL != "" {
		l.shownURL(k.at("url"), &c.URL, "links")
		if strings.Count(c.URL, "/") > 2 {
			l.fail(k.at("url"), "cannot have a path; give the console a host or a port of its own")
		}
	}
	token := k.at("api_token")
	l.orVariable(token, &c.APIToken, "BOBBIN_API_TOKEN")
	if l.token(token, &c.APIToken, "Bearer "); c.APIToken != "" && len(c.APIToken) < minAPIToken {
		l.fail(token, "must have at least %d characters; make one with `openssl rand -hex 24`", minAPIToken)
	}
	c.Notice = strings.TrimSpace(c.Notice)
}

var listenHost = regexp.MustCompile(`^[\w.:%-]*$`)

func (l *loader) listen(k key, address string) {
	host, port, err := net.SplitHostPort(address)
	if address != "" && (err != nil || !listenHost.MatchString(host) || !isPort(port)) {
		l.fail(k, `must be a host and a port, such as "127.0.0.1:8321", or "" for no server`)
	}
}

func isPort(text string) bool {
	_, err := strconv.ParseUint(text, 10, 16)
	return err == nil
}
