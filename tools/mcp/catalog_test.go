package mcp

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"bobbin/internal/config"
	"bobbin/internal/sim"
)

func TestToolsFollowTheServersList(t *testing.T) {
	t.Parallel()
	for name, cfg := range map[string]config.MCPServer{
		"stdio": stdio(t, "behaves"), "sessions": newSite(t, false).config(), "stateless": newSite(t, true).config(),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cfg.Approvers = nil
			b := start(t, cfg)
			b.awaitUp()
			b.want("s_capabilities", "", "false false false")
			b.want("s_grow", "", "grown")
			added := b.all[0].names.name("new.one")
			sim.Await(t, "the change", func() bool { return slices.Contains(b.names(), added) && !slices.Contains(b.names(), "s_grow") })
			b.want(added, "", "hello")
			if n := strings.Count(b.log.String(), "the 2 of its tools that may write are left out"); n != 1 {
				t.Errorf("writes left out were logged %d times", n)
			}
		})
	}
}

func TestTheConfigNarrowsAndOverrides(t *testing.T) {
	t.Parallel()
	type list = []string
	for name, c := range map[string]struct {
		cfg           config.MCPServer
		reads, writes list
		logged        string
	}{
		"narrowed":     {config.MCPServer{Tools: list{"s*", "s_echo"}, Approvers: everyone}, list{"s_slow_read"}, list{"s_save", "s_slow_write"}, "no tool that matches"},
		"no approvers": {config.MCPServer{Tools: list{"s*"}, Reads: list{"save"}, Writes: list{"*_read"}}, list{"s_save"}, nil, "set approvers"},
		"writes win":   {config.MCPServer{Tools: list{"e*"}, Reads: list{"*"}, Writes: list{"env"}, Approvers: everyone}, list{"s_echo"}, list{"s_env"}, ""},
		"none":         {config.MCPServer{Tools: list{}}, nil, nil, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.cfg.URL, c.cfg.Allow = newSite(t, true).URL, everyone
			b := start(t, c.cfg)
			b.awaitUp()
			kinds := map[bool]list{}
			for _, name := range b.names() {
				kinds[b.writes(name)] = append(kinds[b.writes(name)], name)
			}
			if !slices.Equal(kinds[false], c.reads) || !slices.Equal(kinds[true], c.writes) {
				t.Errorf("reads are %v and writes %v", kinds[false], kinds[true])
			}
			contains(t, b.log.String(), c.logged)
		})
	}
}

func TestAListWithoutEndIsCut(t *testing.T) {
	t.Parallel()
	for want, cursor := range map[int]func(page string) string{
		2:        func(string) string { return "again" },
		maxPages: func(page string) string { return page },
	} {
		s := newSite(t, false)
		var pages atomic.Int32
		s.on("tools/list", func(context.Context, sdk.Request) (sdk.Result, error) {
			page := strconv.Itoa(int(pages.Add(1)))
			return &sdk.ListToolsResult{Tools: []*sdk.Tool{{Name: page}, {Name: page}, nil, {}}, NextCursor: cursor(page)}, nil
		})
		b := start(t, s.config())
		b.awaitUp()
		if got := len(b.names()); got != want {
			t.Errorf("%d tools are offered, want %d", got, want)
		}
		contains(t, b.log.String(), "the rest is left out")
	}
}

func TestAReadThatComesBackAsAWriteIsNotRun(t *testing.T) {
	t.Parallel()
	s := newSite(t, true)
	b := start(t, s.config())
	b.awaitUp()
	s.add("echo", false, says("written"))
	sim.Await(t, "the change", func() bool { return b.writes("s_echo") })
	if got, err := b.all[0].call(t.Context(), "echo", false, nil); !got.Failed || err != nil {
		t.Errorf("the call gave %+v, %v", got, err)
	}
}

func TestAServersFailureReachesTheModelAndIsNotReplayed(t *testing.T) {
	t.Parallel()
	for want, c := range map[string]struct {
		result sdk.Result
		err    error
	}{
		"no such row":                  {result: &sdk.CallToolResult{IsError: true, Content: []sdk.Content{&sdk.TextContent{Text: "no such row"}}}},
		"refused the call: [redacted]": {err: &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "/private-path"}},
		"may or may not":               {err: &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: "oops"}},
	} {
		s := newSite(t, false)
		var calls atomic.Int32
		s.on("tools/call", func(context.Context, sdk.Request) (sdk.Result, error) {
			calls.Add(1)
			return c.result, c.err
		})
		b := start(t, s.config())
		b.awaitUp()
		if got := b.call(t.Context(), "s_save", ""); !got.Failed || !strings.Contains(got.Text, want) || calls.Load() != 1 {
			t.Errorf("%d calls gave %+v, want %q", calls.Load(), got, want)
		}
	}
}
