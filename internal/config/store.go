package config

import (
	"net/url"
	"strings"
)

func (l *loader) store(k key, s *Store) {
	l.file(k.at("path"), &s.Path)
	l.between(k.at("retention_days"), s.RetentionDays, 0, 36_500)
	s.URL = strings.TrimSpace(s.URL)
	switch u, err := url.Parse(s.URL); { // its errors quote the password
	case s.URL == "" && len(l.filled(k.at("url"))) > 0: // or one node would quietly keep a memory of its own
		l.fail(k.at("url"), "its variable is empty; set that, or remove the key to use the file at store.path")
	case s.URL == "":
	case !strings.HasPrefix(s.URL, "postgres://") && !strings.HasPrefix(s.URL, "postgresql://"):
		l.fail(k.at("url"), "must be like postgres://user:password@host:5432/database; a file goes in store.path")
	case err != nil || strings.Contains(s.URL, "#") || strings.Contains(u.Path+u.RawQuery, "@") && u.User == nil && u.Host != "":
		l.fail(k.at("url"), "not a valid address; check its host and port, and percent-encode signs in the password")
	default:
		l.keepFromDatabase(u)
	}
}

// keepFromDatabase notes a database's password, unless it is just the user's name, such as postgres,
// which answers must stay free to use. The whole address is hidden even then.
func (l *loader) keepFromDatabase(u *url.URL) {
	password, _ := u.User.Password()
	for _, secret := range []string{password, u.Query().Get("password"), u.Query().Get("sslpassword")} {
		if secret != "" {
			l.keep(u.String())
		}
		if secret != u.User.Username() {
			l.keep(secret)
		}
	}
}
