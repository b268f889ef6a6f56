package slack

import (
	"net/url"
	"strings"
	"testing"
	"time"

	"bobbin/internal/chat"
	"bobbin/internal/sim/slacksim"
)

const rootTS, replyTS = "1798876800.000100", "1798876801.000200"

func TestLinksLeadBackToTheirMessages(t *testing.T) {
	w := newWorkspace(t)
	thread := chat.Thread{Channel: "C1", ID: rootTS}
	if got := w.bot.Link(thread, rootTS); got != "https://slack.com/archives/C1/p1798876800000100" || w.Calls("auth.test") > 0 {
		t.Errorf("before any call: %s", got)
	}
	w.start()
	link := w.bot.Link(thread, replyTS)
	if id, _ := w.bot.Locate(link); id != replyTS || link != "https://simulated.slack.com/archives/C1/p1798876801000200?cid=C1&thread_ts="+rootTS {
		t.Errorf("%s names %s", link, id)
	}
	if got := w.bot.Link(thread, "F00000001"); got != "" {
		t.Errorf("an upload has the link %s", got)
	}
}

func TestLocateReadsWhatPeopleCopy(t *testing.T) {
	for link, want := range map[string]chat.MessageID{
		"<https://a.enterprise.slack.com/archives/C1/p1798876801000200|this>": replyTS,
		"acme.slack.com/archives/D1/p1798876801000200/":                       replyTS,
		"https://app.slack.com/client/T1/C1/thread/C1-" + rootTS:              rootTS,
		"https://app.slack.com/client/T1/C1/" + rootTS:                        rootTS,
		"slack://channel?team=T1&id=C1&message=" + rootTS:                     rootTS,
		rootTS:                               rootTS,
		"https://acme.slack.com/archives/C1": "",
		"https://notslack.com/archives/C1/p1798876801000200": "",
		"510000000000000000": "",
		"%":                  "",
	} {
		if got, ok := new(Adapter).Locate(link); got != want || ok != (want != "") {
			t.Errorf("%q: got %q, %t", link, got, ok)
		}
	}
}

func TestTheManifestLinkCarriesTheManifest(t *testing.T) {
	link, err := url.Parse(ManifestLink())
	if err != nil {
		t.Fatal(err)
	}
	if got := link.Query().Get("manifest_yaml"); !strings.HasPrefix(got, "display_information:") || !strings.HasSuffix(manifest, got) {
		t.Errorf("got %s", got)
	}
}

func TestChannelNamesAreAskedForOnceAndNeverWaitedFor(t *testing.T) {
	const info = "conversations.info"
	w := newWorkspace(t)
	name := func(id string) string {
		return w.bot.ChannelName(t.Context(), chat.Thread{Channel: id, Direct: id == "D1"})
	}
	for range 2 {
		if got := name(w.ChannelID(3)) + name("CNONE") + name("D1"); got != "channel3" || w.Calls(info) != 2 {
			t.Errorf("got %q in %d calls", got, w.Calls(info))
		}
	}
	w.Handle(info, slacksim.Limit(time.Hour))
	if got := name(w.ChannelID(4)) + name(w.ChannelID(5)); got != "" || w.Calls(info) != 3 {
		t.Errorf("got %q in %d calls", got, w.Calls(info))
	}
}
