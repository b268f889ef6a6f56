package config

import (
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

const (
	unbounded = math.MaxInt
	maxAmount = 1_000_000_000
	day       = 24 * time.Hour
)

// settle checks each value of a decoded config, and puts it in the form that config.go promises.
func (l *loader) settle(c *Config) {
	l.limits(key{"limits"}, c.Limits)
	l.models(key{"model"}, &c.Model)

	l.between(key{"agent", "max_steps"}, c.Agent.MaxSteps, 1, 1000)
	l.between(key{"agent", "max_calls_per_step"}, c.Agent.MaxCallsPerStep, 1, 1000)
	l.thinking(key{"agent", "thinking"}, &c.Agent.Thinking)
	if age := c.Agent.CatchUp.Duration; age < 0 || age > day {
		l.fail(key{"agent", "catch_up"}, `must be from "0" (off) to "24h"`)
	}
	l.zone(key{"agent", "time_zone"}, c.Agent.TimeZone)

	l.slack(key{"slack"}, &c.Slack)
	l.discord(key{"discord"}, &c.Discord)
	l.access(key{"access"}, &c.Access)

	l.store(key{"store"}, &c.Store)
	l.console(key{"console"}, &c.Console)
	oneOf(l, key{"log", "level"}, &c.Log.Level, "debug", "info", "warn", "error")
	oneOf(l, key{"log", "format"}, &c.Log.Format, "text", "json")

	l.tools(key{"tools"}, &c.Tools)
	l.memory(key{"memory"}, &c.Memory, c.Model.Model)
	l.embeddings(key{"embeddings"}, &c.Embeddings, c.Model.Model)
	each(l, key{"docs"}, c.Docs, l.docs)
	l.schedules(key{"schedules"}, c)
	l.profiles(key{"profiles"}, c)
	c.Slack.Groups, c.Discord.Groups = l.namesGroup, l.namesGroup
}

func (l *loader) limits(k key, limits Limits) {
	l.between(k.at("parallel_turns"), limits.ParallelTurns, 1, 100_000)
	l.between(k.at("user_turns_per_minute"), limits.UserTurnsPerMinute, 1, unbounded)
	l.between(k.at("user_daily_tokens"), limits.UserDailyTokens, 1, unbounded)
	l.between(k.at("channel_daily_tokens"), limits.ChannelDailyTokens, 0, unbounded)
	l.between(k.at("daily_tokens"), limits.DailyTokens, 1, unbounded)
	l.cost(k.at("user_daily_cost"), limits.UserDailyCost)
	l.cost(k.at("channel_daily_cost"), limits.ChannelDailyCost)
	l.cost(k.at("daily_cost"), limits.DailyCost)
}

func (l *loader) cost(k key, limit float64) {
	if l.amount(k, limit); limit > 0 {
		l.costLimit = k
	}
}

// amount checks a sum of money.
func (l *loader) amount(k key, n float64) {
	if math.IsNaN(n) || n < 0 || n > maxAmount {
		l.fail(k, "must be from 0 to %d", maxAmount)
	}
}

// each settles the tables of a map in the order of their names, until one is wrong.
func each[T any](l *loader, k key, tables map[string]T, settle func(key, *T)) {
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		if l.err != nil {
			return
		}
		table := tables[name]
		settle(k.at(name), &table)
		tables[name] = table
	}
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

// ownTimeout checks a tool's timeout, which may be left to that of all tools.
func (l *loader) ownTimeout(k key, d Duration) {
	if d.Duration != 0 {
		l.timeout(k, d)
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

// file starts a relative path at the config file's folder, so that it does not depend on where the bot is started.
func (l *loader) file(k key, path *string) {
	switch l.pathText(k, *path); {
	case *path == "":
		l.fail(k, "must name a file")
	case !filepath.IsAbs(*path):
		*path = filepath.Join(l.folder, *path)
	}
}

// pathText catches a path that was written for a shell, or for a file without escapes.
func (l *loader) pathText(k key, path string) {
	switch {
	case strings.ContainsFunc(path, unicode.IsControl):
		l.fail(k, `holds a control character, as a backslash between double quotes makes of \b or \t; write \\ or / in a Windows path`)
	case strings.HasPrefix(path, "~"):
		l.fail(k, "only a shell expands ~; write ${HOME}")
	}
}
