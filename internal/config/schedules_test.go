package config

import (
	"testing"

	"bobbin/internal/access"
)

func TestAJobTakesItsPlatformFromItsChannelAndItsZoneFromTheAgent(t *testing.T) {
	c := load(t, `agent.time_zone = "Asia/Shanghai"
access.allow = ["user:schedule"]
[schedules.jobs]
a = { channel = "C01", cron = "0 9 * * 1-5", prompt = " Weather. " }
b = { channel = 42, cron = "* * * * *", prompt = "News.", time_zone = "UTC" }`, nil)
	equal(t, c.Schedules.Jobs, map[string]Job{
		"a": {Platform: "slack", Channel: "C01", Cron: "0 9 * * 1-5", TimeZone: "Asia/Shanghai", Prompt: "Weather."},
		"b": {Platform: "discord", Channel: "42", Cron: "* * * * *", TimeZone: "UTC", Prompt: "News."},
	})
	equal(t, c.Access.Allow, access.List{"user:schedule"})
}

func TestAHelpChannelsModeratorsHaveGroupsLookedUp(t *testing.T) {
	c := load(t, "[profiles.a]\nchannels = ['C01']\nhelp = true\nmoderators = [42, 'role:Mods']", nil)
	equal(t, c.Profiles["a"].Moderators, access.List{"user:42", "group:mods"})
	equal(t, c.Slack.Groups && c.Discord.Groups, true)
}

func scheduleMistakes() []mistake {
	const (
		job   = "[schedules.jobs.a]\nchannel = 'C01'\n"
		daily = job + "cron = '0 9 * * *'\n"
		help  = "[profiles.a]\nhelp = true\n"
	)
	return []mistake{
		{"agent.time_zone = 'hush'", "1: agent.time_zone: must be the IANA name"},
		{"agent.time_zone = 'Local'", "1: agent.time_zone: must be the IANA name"},
		{"schedules.per_person = 101", "1: schedules.per_person: must be at most 100"},
		{"schedules.min_interval = '59s'", "1: schedules.min_interval: must be at least"},
		{"[schedules.jobs.a]\nchannel = '#hush'", "2: schedules.jobs.a.channel: must be an id"},
		{"discord.token = 'hush'\n" + job, "3: schedules.jobs.a.channel: this channel's platform has no token"},
		{job, "1: schedules.jobs.a.cron: must be five fields"},
		{job + "cron = '0 hush * * *'", "3: schedules.jobs.a.cron: must be five fields"},
		{job + "cron = '0 9 30 2 *'", "3: schedules.jobs.a.cron: no date matches"},
		{daily + "time_zone = 'hush'", "4: schedules.jobs.a.time_zone: must be the IANA name"},
		{daily, "1: schedules.jobs.a.prompt: missing"},
		{daily + "prompt = '${SET}'", "4: schedules.jobs.a.prompt: "},
		{help + "channels = ['C01']", "1: profiles.a.moderators: missing"},
		{help + "channels = ['C01']\nmoderators = ['everyone']", `4: profiles.a.moderators[1]: "everyone" would`},
		{help + "channels = ['C01', 'direct']\nmoderators = [42]", "3: profiles.a.channels[2]: direct messages cannot"},
		{"[tools.http.remind]", "1: tools.http.remind: "},
	}
}
