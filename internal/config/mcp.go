package config

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

var (
	variableName = regexp.MustCompile(`^[^=\s\p{Cc}]+$`)
	// commandLine has a space after a first word that is not the start of a path.
	commandLine = regexp.MustCompile(`^[^\s/\\]+\s`)
)

// mcp settles the servers of [tools.mcp], and adds those of the mcpServers file.
func (l *loader) mcp(k key, t *Tools) {
	listed := l.mcpFile(k.at("mcp_file"), t)
	each(l, k.at("mcp"), t.MCP, func(k key, s *MCPServer) {
		if from, ok := listed[k.name()]; ok {
			l.adjust(k, s, from)
		} else {
			l.transport(k, s)
		}
		l.allow(k.at("allow"), s.Allow)
		l.approvers(k.at("approvers"), s.Approvers)
		l.patterns(k.at("tools"), s.Tools)
		l.patterns(k.at("reads"), s.Reads)
		l.patterns(k.at("writes"), s.Writes)
		l.ownTimeout(k.at("timeout"), s.Timeout)
	})
	if len(listed) > 0 {
		maps.Copy(listed, t.MCP)
		maps.DeleteFunc(listed, func(_ string, s MCPServer) bool { return !s.reachable() })
		t.MCP = listed
	}
}

// reachable is false for a table that adjusts a server of the file, and for one that the file disables.
func (s MCPServer) reachable() bool { return s.Command != "" || s.URL != "" }

// adjust completes a table from the file's server of the same name.
func (l *loader) adjust(k key, s *MCPServer, from MCPServer) {
	l.refuse(k, "the file in [tools.mcp_file] says how to reach this server; set it there, or add command or url to replace that server",
		"args", "env", "dir", "headers")
	s.Command, s.Args, s.Env, s.Dir, s.URL, s.Headers = from.Command, from.Args, from.Env, from.Dir, from.URL, from.Headers
	inherit(l, k.at("allow"), &s.Allow, from.Allow)
	inherit(l, k.at("approvers"), &s.Approvers, from.Approvers)
}

func (l *loader) transport(k key, s *MCPServer) {
	l.serverName(k)
	switch {
	case s.Command != "" && s.URL != "":
		l.fail(k.at("url"), "a server has a command or a url, not both; remove one")
	case s.Command != "":
		l.refuse(k, "only a server with a url takes this; remove it, and pass a key in env", "headers")
		l.process(k, k.at("dir"), s)
	case s.URL != "":
		l.refuse(k, "only a server with a command takes this; remove it, and pass a key in headers", "args", "env", "dir")
		l.url(k.at("url"), &s.URL)
		l.headers(k.at("headers"), s.Headers)
	default:
		l.fail(k, "add the command to run or the url to call, or give the table the name of a server in the file of [tools.mcp_file]")
	}
}

// refuse fails if the table k has any of the keys.
func (l *loader) refuse(k key, why string, names ...string) {
	for _, name := range names {
		if l.given(k.at(name)) {
			l.fail(k.at(name), "%s", why)
		}
	}
}

func (l *loader) serverName(k key) {
	if strings.TrimSpace(k.name()) == "" || strings.ContainsFunc(k.name(), unicode.IsControl) {
		l.fail(k, "a server's name must be one line of text; rename it")
	}
}

// process settles a server that the bot starts. dir is the key of its working directory.
func (l *loader) process(k, dir key, s *MCPServer) {
	s.Command = strings.TrimSpace(s.Command)
	if l.pathText(k.at("command"), s.Command); commandLine.MatchString(s.Command) {
		l.fail(k.at("command"), "must be the program alone, as no shell reads it; put each word after it in args")
	}
	l.keepFromArgs(k.at("args"), s.Args)
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		if !variableName.MatchString(name) {
			l.failName(k.at("env").at(name), "a variable's name has no = or space; give the name and its value apart")
			return
		}
		l.keepFromSetting(k.at("env").at(name), name, s.Env[name])
	}
	if s.Dir == "" {
		s.Dir = l.folder
	} else {
		l.file(dir, &s.Dir)
	}
}

// patterns checks names of tools, in which * stands for any text.
func (l *loader) patterns(k key, names []string) {
	for i := range names {
		if names[i] = strings.TrimSpace(names[i]); names[i] == "" || strings.Contains(names[i], ",") {
			l.fail(k.item(i), `must be one tool's name, in which * stands for any text; write several as ["a", "b"]`)
			return
		}
	}
}
