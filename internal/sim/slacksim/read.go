package slacksim

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"bobbin/internal/sim"
)

// shortPage is short of what callers ask for, since a short page does not mean the end.
const shortPage = 50

var listScopes = map[string]string{
	"public_channel": "channels:read", "private_channel": "groups:read", "im": "im:read", "mpim": "mpim:read",
}

func (s *Server) conversations(args url.Values) reply {
	var all []Object
	for kind := range strings.SplitSeq(cmp.Or(args.Get("types"), "public_channel"), ",") {
		if refusal, lacks := s.lacks(listScopes[kind]); lacks {
			return refusal
		}
		switch kind {
		case "public_channel":
			for n := range s.channels {
				if !s.left[s.ChannelID(n)] {
					all = append(all, s.wireChannel(n))
				}
			}
		case "im":
			for _, id := range s.directs {
				all = append(all, Object{"id": id, "is_im": true})
			}
		}
	}
	channels, body := page(all, args, s.pageSize)
	body["channels"] = channels
	return ok(body)
}

// Leave takes the bot off the members of a numbered channel.
func (s *Server) Leave(channel int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.left[s.ChannelID(channel)], s.shut[s.ChannelID(channel)] = true, "not_in_channel"
}

func (s *Server) wireChannel(n int) Object {
	id := s.ChannelID(n)
	return Object{"id": id, "name": fmt.Sprint("channel", n), "is_channel": true, "is_member": !s.left[id], "is_archived": s.shut[id] == "is_archived"}
}

func (s *Server) channelInfo(args url.Values) reply {
	for n := range s.channels {
		if s.ChannelID(n) == args.Get("channel") {
			return ok(Object{"channel": s.wireChannel(n)})
		}
	}
	return failed("channel_not_found")
}

// history lists a channel's top level and its broadcast replies, newest first.
func (s *Server) history(args url.Values) reply {
	found := s.selectUnder(args.Get("channel"), func(m sim.Message) bool {
		return inRange(m.ID, args) && (m.Root == m.ID || s.wire[m.ID]["subtype"] == "thread_broadcast")
	})
	found = slices.DeleteFunc(found, func(m sim.Message) bool { return !s.visible(m) })
	slices.Reverse(found)
	found, body := page(found, args, s.pageSize)
	return s.list(found, body, args)
}

// thread lists replies oldest first. The root heads every page, whatever the range.
func (s *Server) thread(args url.Values) reply {
	if !s.hasThread(args.Get("channel"), args.Get("ts")) {
		return failed("thread_not_found")
	}
	root, _ := s.record.Get(args.Get("ts"))
	found := slices.DeleteFunc(s.replies(root.ID), func(m sim.Message) bool { return !inRange(m.ID, args) })
	found, body := page(found, args, s.pageSize)
	return s.list(append([]sim.Message{root}, found...), body, args)
}

func (s *Server) list(found []sim.Message, body Object, args url.Values) reply {
	scope := "channels:history"
	if isDirect(args.Get("channel")) {
		scope = "im:history"
	}
	if refusal, lacks := s.lacks(scope); lacks {
		return refusal
	}
	messages := make([]Object, len(found))
	for i, m := range found {
		if messages[i] = s.view(m); !isTrue(args.Get("include_all_metadata")) {
			delete(messages[i], "metadata")
		}
	}
	body["messages"] = messages
	return ok(body)
}

func page[T any](all []T, args url.Values, most int) ([]T, Object) {
	start, _ := strconv.Atoi(args.Get("cursor"))
	size, _ := strconv.Atoi(args.Get("limit"))
	end, cursor := min(len(all), start+min(cmp.Or(size, shortPage), most)), ""
	if end < len(all) {
		cursor = strconv.Itoa(end)
	}
	return all[min(start, end):end], Object{"has_more": cursor != "", "response_metadata": Object{"next_cursor": cursor}}
}

func inRange(ts string, args url.Values) bool {
	oldest, latest := args.Get("oldest"), args.Get("latest")
	if ts == oldest || ts == latest {
		return isTrue(args.Get("inclusive"))
	}
	return ts > oldest && (latest == "" || ts < latest)
}

func isTrue(arg string) bool { return arg == "1" || arg == "true" }
