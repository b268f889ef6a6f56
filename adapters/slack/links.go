package slack

import (
	"cmp"
	_ "embed" // for the manifest
	"net/url"
	"regexp"
	"strings"

	"bobbin/internal/chat"
)

//go:embed manifest.yaml
var manifest string

var (
	slackHost = regexp.MustCompile(`(?:^|\.)slack(?:-gov)?\.com$`)
	// linkedTS ends a message's path: "/p1798876800000200" in a permalink, and "/1798876800.000200"
	// or "/thread/C1-1798876800.000200" in a browser's address bar.
	linkedTS = regexp.MustCompile(`(?:^|/p?|-)(\d{10})\.?(\d{6})/?$`)
)

// ManifestLink returns the link that creates a Slack app from the bot's manifest.
func ManifestLink() string {
	_, yaml, _ := strings.Cut(manifest, "\n") // the first line is for those who paste it
	return "https://api.slack.com/apps?new_app=1&manifest_yaml=" + strings.ReplaceAll(url.QueryEscape(yaml), "+", "%20")
}

// Link returns a message's link, or "" for an upload, whose id is its file's. It makes no call.
func (a *Adapter) Link(t chat.Thread, id chat.MessageID) string {
	if t.Channel == "" || messageTS(id) == "" {
		return ""
	}
	self, _ := a.identity.Get(struct{}{})
	link := cmp.Or(strings.TrimSuffix(self.url, "/"), "https://slack.com") +
		"/archives/" + url.PathEscape(t.Channel) + "/p" + strings.Replace(string(id), ".", "", 1)
	if t.ID != "" && t.ID != id {
		link += "?" + url.Values{"thread_ts": {string(t.ID)}, "cid": {t.Channel}}.Encode()
	}
	return link
}

// Locate returns the message that a pasted link, or a bare timestamp, names.
func (a *Adapter) Locate(link string) (chat.MessageID, bool) {
	link, _, _ = strings.Cut(strings.Trim(link, "<> \t\r\n"), "|")
	u, err := url.Parse(link)
	if err != nil || u.Host != "" && u.Scheme != "slack" && !slackHost.MatchString(u.Hostname()) {
		return "", false
	}
	ts := linkedTS.FindStringSubmatch(cmp.Or(u.Query().Get("message"), u.Path))
	if ts == nil {
		return "", false
	}
	return chat.MessageID(ts[1] + "." + ts[2]), true
}
