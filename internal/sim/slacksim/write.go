package slacksim

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"

	"bobbin/internal/sim"
)

const maxUpdateBytes = 4000

func (s *Server) postMessage(args url.Values) reply {
	c := readContent(args)
	if c.flaw != "" {
		return s.reject("chat.postMessage", c.flaw)
	}
	m := sim.Message{Channel: args.Get("channel"), Text: c.text, Buttons: c.buttons, Pinged: c.pings}
	m.Unfurled = c.links && (args.Get("unfurl_links") != "false" || args.Get("unfurl_media") != "false")
	m = s.create(m, args.Get("thread_ts"), c.fields)
	return ok(Object{"channel": m.Channel, "ts": m.ID, "message": s.view(m)})
}

// create adds a message of the bot's. A reply to a root that is gone lands in the open channel.
func (s *Server) create(m sim.Message, root string, fields Object) sim.Message {
	m.Author, m.Mine = BotUser, true
	wire := Object{"type": "message", "ts": s.nextTS(), "user": BotUser, "bot_id": BotID, "team": Team}
	if s.hasThread(m.Channel, root) {
		wire["thread_ts"] = root
	}
	maps.Copy(wire, fields)
	m = s.add(m, wire)
	s.announce(m, 0)
	return m
}

func (s *Server) update(args url.Values) reply {
	m, found := s.own(args)
	c := readContent(args)
	switch {
	case !found:
		return failed("message_not_found")
	case c.flaw != "":
		return s.reject("chat.update", c.flaw)
	case len(args.Get("text")) > maxUpdateBytes:
		return s.reject("chat.update", "msg_too_long")
	case mismatched(s.wire[m.ID]["blocks"], c.fields["blocks"]):
		return s.reject("chat.update", "block_mismatch")
	}
	s.record.Change(m.ID, func(m *sim.Message) {
		// An update cannot switch unfurling off, so any link in one is taken to be fetched.
		m.Text, m.Buttons, m.Pinged, m.Unfurled = c.text, c.buttons, m.Pinged || c.pings, m.Unfurled || c.links
	})
	s.change(m, c.fields)
	return ok(Object{"channel": m.Channel, "ts": m.ID, "message": s.view(m)})
}

func (s *Server) deleteMessage(args url.Values) reply {
	m, found := s.own(args)
	if !found {
		return failed("message_not_found")
	}
	s.remove(m)
	return ok(Object{"channel": m.Channel, "ts": m.ID})
}

func (s *Server) own(args url.Values) (sim.Message, bool) {
	m, found := s.record.Get(args.Get("ts"))
	return m, found && m.Mine && !m.Deleted && m.Channel == args.Get("channel")
}

func (s *Server) setStatus(args url.Values) reply {
	if !s.hasThread(args.Get("channel_id"), args.Get("thread_ts")) {
		return failed("invalid_thread_ts")
	}
	if args.Get("status") != "" {
		s.record.NoteTyping(args.Get("thread_ts"))
	}
	return ok(Object{})
}

func (s *Server) beginUpload(args url.Values) reply {
	if length, _ := strconv.Atoi(args.Get("length")); length == 0 || args.Get("filename") == "" {
		return s.reject("files.getUploadURLExternal", "invalid_arguments")
	}
	id := s.nextID("F")
	s.uploads[id] = &sim.File{Name: args.Get("filename")}
	return ok(Object{"file_id": id, "upload_url": s.http.URL + "/upload/" + id})
}

func (s *Server) serveUpload(w http.ResponseWriter, r *http.Request) {
	part, _, err := r.FormFile("file")
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	defer part.Close()
	data, _ := io.ReadAll(part) // FormFile has it all already
	s.mu.Lock()
	defer s.mu.Unlock()
	if file := s.uploads[r.PathValue("file")]; file != nil {
		file.Data = data
	}
}

// completeUpload works once for a file, takes no metadata, and does not name the message it makes.
func (s *Server) completeUpload(args url.Values) reply {
	var files []Object
	if json.Unmarshal([]byte(args.Get("files")), &files) != nil || len(files) != 1 {
		return s.reject("files.completeUploadExternal", "invalid_arguments")
	}
	id := str(files[0]["id"])
	file := s.uploads[id]
	if file == nil || file.Data == nil {
		return s.reject("files.completeUploadExternal", "file_not_found")
	}
	delete(s.uploads, id)
	c := readContent(args)
	m := sim.Message{Channel: args.Get("channel_id"), Text: c.text, Files: []sim.File{*file}, Pinged: c.pings, Unfurled: c.links}
	s.create(m, args.Get("thread_ts"), Object{"text": c.fields["text"], "files": []Object{{"id": id, "name": file.Name, "title": files[0]["title"]}}})
	return ok(Object{"files": files})
}

// reject refuses a request that no correct client would send.
func (s *Server) reject(method, code string) reply {
	s.record.Problem("%s: %s", method, code)
	return failed(code)
}
