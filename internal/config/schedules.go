package config

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"bobbin/internal/schedule/cron"
)

// maxJobs bounds a person's record, which is rewritten whenever one of its jobs fires.
const maxJobs = 100

func (l *loader) schedules(k key, c *Config) {
	l.between(k.at("per_person"), c.Schedules.PerPerson, 0, maxJobs)
	if c.Schedules.MinInterval.Duration < time.Minute {
		l.fail(k.at("min_interval"), `must be at least "1m"`)
	}
	each(l, k.at("jobs"), c.Schedules.Jobs, func(k key, j *Job) {
		l.jobChannel(k, j, c)
		j.TimeZone = cmp.Or(j.TimeZone, c.Agent.TimeZone)
		l.zone(k.at("time_zone"), j.TimeZone)
		switch _, err := cron.Parse(j.Cron, time.UTC); {
		case errors.Is(err, cron.ErrNever):
			l.fail(k.at("cron"), "no date matches it; check the day of the month and the month")
		case err != nil:
			l.fail(k.at("cron"), `must be five fields (minute, hour, day of month, month and day of week), such as "0 9 * * 1-5"`)
		}
		if j.Prompt = strings.TrimSpace(j.Prompt); j.Prompt == "" {
			l.fail(k.at("prompt"), "missing; say what the bot is to do each time")
		}
	})
}

// jobChannel takes the platform from the form of the channel's id.
func (l *loader) jobChannel(k key, j *Job, c *Config) {
	form, own, other := slackChannel, c.Slack.BotToken, c.Discord.Token
	if j.Platform = "slack"; snowflake.MatchString(strings.TrimSpace(j.Channel)) {
		j.Platform, form, own, other = "discord", snowflake, other, own
	}
	l.id(k.at("channel"), &j.Channel, form, whereSlackChannel+"; "+whereDiscordChannel)
	// Commands such as export run without tokens, and a lint may lack some.
	if own == "" && other != "" && l.gaps == nil {
		l.fail(k.at("channel"), "this channel's platform has no token; set that, or remove the job")
	}
}

func (l *loader) zone(k key, name string) {
	if _, err := cron.Zone(name); err != nil {
		l.fail(k, `must be the IANA name of a time zone, such as "Europe/Berlin" or "UTC"`)
	}
}
