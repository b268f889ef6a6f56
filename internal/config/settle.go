package config

import (
	"math"
	"net"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"bobbin/internal/access"
)

const (
	unbounded = math.MaxInt
	day       = 24 * time.Hour
)

// settle checks each value of a decoded config, and puts it in the form that config.go promises.
func (l *loader) settle(c *Config) {
	l.models(key{"model"}, &c.Model)

	l.between(key{"agent", "max_steps"}, c.Agent.MaxSteps, 1, 1000)
	l.between(key{"agent", "max_calls_per_step"}, c.Agent.MaxCallsPerStep, 1, 1000)
	if age := c.Agent.CatchUp.Duration; age < 0 || age > day {
		l.fail(key{"agent", "catch_up"}, `must be from "0" (off) to "24h"`)
	}

	l.slack(key{"slack"}, &c.Slack)
	l.discord(key{"discord"}, &c.Discord)

	l.people(key{"access", "admins"}, &c.Access.Admins)
	if i := slices.Index(c.Access.Admins, access.Everyone); i >= 0 {
		l.fail(key{"access", "admins"}.item(i), `"everyone" would let anyone stop or reset any thread; list people by id`)
	}

	l.file(key{"store", "path"}, &c.Store.Path)
	l.between(key{"store", "retention_days"}, c.Store.RetentionDays, 0, 36_500)
	l.listen(key{"console", "listen"}, c.Console.Listen)
	oneOf(l, key{"log", "level"}, &c.Log.Level, "debug", "info", "warn", "error")
	oneOf(l, key{"log", "format"}, &c.Log.Format, "text", "json")

	l.between(key{"limits", "parallel_turns"}, c.Limits.ParallelTurns, 1, 100_000)
	l.between(key{"limits", "user_turns_per_minute"}, c.Limits.UserTurnsPerMinute, 1, unbounded)
	l.between(key{"limits", "user_daily_tokens"}, c.Limits.UserDailyTokens, 1, unbounded)
	l.between(key{"limits", "daily_tokens"}, c.Limits.DailyTokens, 1, unbounded)

	l.tools(key{"tools"}, &c.Tools)
}

func (l *loader) between(k key, n, least, most int) {
	switch {
	case n < least:
		l.fail(k, "must be at least %d", least)
	case n > most:
		l.fail(k, "must be at most %d", most)
	}
}

func (l *loader) timeout(k key, d Duration) {
	if d.Duration < time.Millisecond || d.Duration > day {
		l.fail(k, `must be from "1ms" to "24h"`)
	}
}

// oneOf takes any of the choices, in upper or lower case.
func oneOf[T ~string](l *loader, k key, value *T, choices ...T) {
	*value = T(strings.ToLower(string(*value)))
	if !slices.Contains(choices, *value) {
		var quoted []string
		for _, choice := range choices {
			quoted = append(quoted, strconv.Quote(string(choice)))
		}
		l.fail(k, "must be one of %s", strings.Join(quoted, ", "))
	}
}

func (l *loader) people(k key, list *access.List) {
	var parsed access.List
	for i, written := range *list {
		person, err := access.Parse(string(written))
		if err != nil {
			l.fail(k.item(i), "%v", err)
			return
		}
		parsed = append(parsed, person)
	}
	*list = parsed
}

// file starts a relative path at the config file's folder, so that it does not depend on where the bot is started.
func (l *loader) file(k key, path *string) {
	switch {
	case *path == "":
		l.fail(k, "must name a file")
	case strings.ContainsFunc(*path, unicode.IsControl):
		l.fail(k, `holds a control character, as a backslash between double quotes makes of \b or \t; `+windowsPathFix)
	case strings.HasPrefix(*path, "~"):
		l.fail(k, "only a shell expands ~; write ${HOME}")
	case !filepath.IsAbs(*path):
		*path = filepath.Join(filepath.Dir(l.path), *path)
	}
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
