package doctor

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strings"

	"bobbin/internal/access"
	"bobbin/internal/chat"
	"bobbin/internal/config"
)

// Config reports how the file at path loaded, and the variables that it needs but were not set.
func Config(path string, unset []string, err error) Check {
	path = cmp.Or(path, config.DefaultFile)
	switch _, absent := os.Stat(path); {
	case err != nil:
		return Found(finding(chat.Broken, "config", "%v", err)...)
	case absent != nil:
		return Found(finding(chat.Flawed, "config", "there is no %s here, so the defaults and the environment apply; `bot init` writes one", path)...)
	case len(unset) > 0:
		return Found(finding(chat.Flawed, "config", "%s is valid, but values that need these unset variables were not checked: %s", path, strings.Join(unset, ", "))...)
	}
	return Found(finding(chat.Sound, "config", "%s is valid", path)...)
}

// Approvals looks for writes that some askers cannot approve, with no channel to put them to those who can.
func Approvals(cfg config.Config) Check {
	approvers := map[string]access.List{}
	for name, tool := range cfg.Tools.HTTP {
		approvers["tools.http."+name] = tool.Approvers
	}
	for name, server := range cfg.Tools.MCP {
		approvers["tools.mcp."+name] = server.Approvers
	}
	maps.DeleteFunc(approvers, func(_ string, list access.List) bool {
		return len(list) == 0 || slices.Contains(list, access.Asker) || slices.Contains(list, access.Everyone)
	})
	var missing []string
	if cfg.Slack.BotToken != "" && cfg.Slack.ApprovalsChannel == "" {
		missing = append(missing, "slack.approvals_channel")
	}
	if cfg.Discord.Token != "" && cfg.Discord.ApprovalsChannel == "" {
		missing = append(missing, "discord.approvals_channel")
	}
	if len(approvers) == 0 || len(missing) == 0 {
		return Found()
	}
	return Found(finding(chat.Flawed, "approvals", "a write by %s is refused in a direct message, and elsewhere asked in a thread that its approvers may not see; set %s",
		strings.Join(slices.Sorted(maps.Keys(approvers)), " or "), strings.Join(missing, " and "))...)
}
