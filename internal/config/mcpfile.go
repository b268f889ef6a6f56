package config

import (
	"errors"
	"io/fs"
	"regexp"
	"strings"
)

// clientReference matches ${VAR}, ${VAR:-default}, and the editors' ${env:VAR} and ${input:ID}.
var clientReference = regexp.MustCompile(`\$\{(?:(?:env:)?([A-Za-z_]\w*)(:-[^}]*)?|input:[^}]*)\}`)

// mcpFile returns the servers of the mcpServers file, but for those that a table replaces. A disabled one is empty.
func (l *loader) mcpFile(k key, t *Tools) map[string]MCPServer {
	f := &t.MCPFile
	if !l.given(k) {
		return nil
	}
	l.file(k.at("path"), &f.Path)
	l.allow(k.at("allow"), f.Allow)
	if l.approvers(k.at("approvers"), f.Approvers); l.err != nil {
		return nil
	}
	file := newLoader(f.Path, l.getenv)
	file.folder, file.gaps = l.folder, l.gaps
	var err error
	if file.text, err = read(f.Path); err != nil {
		if bad, ok := errors.AsType[*fs.PathError](err); ok {
			err = bad.Err
		}
		l.fail(k.at("path"), "%v; check the path, which starts at this file's folder", err)
		return nil
	}
	servers := map[string]MCPServer{}
	for _, n := range file.listedServers() {
		if name := n.key.name(); file.err == nil && !t.MCP[name].reachable() {
			s := file.listedServer(n, t.MCP[name].Tools != nil)
			s.Allow, s.Approvers = f.Allow, f.Approvers
			servers[name] = s
		}
	}
	l.err, l.secrets = file.err, append(l.secrets, file.secrets...)
	return servers
}

func (l *loader) listedServers() (servers []node) {
	root, found := l.document(), false
	for _, n := range l.members(root) {
		if name := n.key.name(); name == "mcpServers" || name == "servers" {
			servers, found = append(servers, l.members(n)...), true
		}
	}
	if !found {
		l.failEntry(root.entry, `no servers; the file must look like {"mcpServers": {"NAME": {"command": "..."}}}`)
	}
	return servers
}

// listedServer reads one server. It ignores the fields that other clients add, and those of the other
// transport. narrowed tells whether the config says which of its tools to offer.
func (l *loader) listedServer(n node, narrowed bool) (s MCPServer) {
	fields := map[string]node{}
	for _, field := range l.members(n) {
		fields[field.key.name()] = field
	}
	if l.flag(fields["disabled"], false) || !l.flag(fields["enabled"], true) {
		return s
	}
	if l.serverName(n.key); !narrowed {
		l.refuseToolLists(n.key, fields)
	}
	address := fields["url"]
	if address.raw == nil {
		address = fields["serverUrl"]
	}
	if l.isRemote(n.key, fields["type"], fields["command"], address) {
		s.URL, s.Headers = l.setting(address), l.settings(fields["headers"])
		l.url(address.key, &s.URL)
		l.headers(n.key.at("headers"), s.Headers)
		return s
	}
	s.Command, s.Env, s.Dir = l.setting(fields["command"]), l.settings(fields["env"]), l.setting(fields["cwd"])
	for _, arg := range l.items(fields["args"]) {
		s.Args = append(s.Args, l.setting(arg))
	}
	if l.process(n.key, n.key.at("cwd"), &s); s.Command == "" {
		l.fail(n.key, `add the "command" to run or the "url" to call`)
	}
	return s
}

// refuseToolLists fails if another client withholds some of a server's tools, or they would all be offered here.
func (l *loader) refuseToolLists(k key, fields map[string]node) {
	for _, name := range []string{"disabledTools", "excludeTools", "includeTools", "enabledTools", "allowedTools", "tools"} {
		list, withholdsNone := fields[name], `["*"]`
		if name == "disabledTools" || name == "excludeTools" {
			withholdsNone = "[]"
		}
		if list.raw != nil && strings.Join(strings.Fields(string(list.raw)), "") != withholdsNone {
			l.fail(list.key, `the bot does not read this list, and would offer every tool; name those to offer in the config, as tools = ["a", "b"] under [%s]`,
				key{"tools", "mcp", k.name()})
		}
	}
}

// isRemote tells a server at an address from one to start, by its type or else by what it has.
func (l *loader) isRemote(k key, kind, command, address node) bool {
	hasCommand, hasAddress := l.scalar(command) != "", l.scalar(address) != ""
	switch strings.ToLower(l.scalar(kind)) {
	case "":
		if hasCommand && hasAddress {
			l.fail(address.key, `a server has a command or a url, not both; remove one, or say which with "type"`)
		}
		return hasAddress
	case "stdio":
		if !hasCommand {
			l.fail(k.at("command"), "missing; add the program to run")
		}
	case "http", "streamable-http", "streamablehttp", "streamable_http":
		if !hasAddress {
			l.fail(k.at("url"), "missing; add the address to call")
		}
		return true
	case "sse":
		l.fail(kind.key, `the old SSE transport is not supported; use "http" and the server's streamable address, which often ends in /mcp, or add "disabled": true`)
	default:
		l.fail(kind.key, `must be "stdio" or "http"`)
	}
	return false
}

func (l *loader) settings(object node) map[string]string {
	var all map[string]string
	for _, n := range l.members(object) {
		if all == nil {
			all = map[string]string{}
		}
		all[n.key.name()] = l.setting(n)
	}
	return all
}

// setting returns a value with its variables filled in, as other clients fill them.
func (l *loader) setting(n node) string {
	value := clientReference.ReplaceAllStringFunc(l.scalar(n), func(ref string) string {
		parts := clientReference.FindStringSubmatch(ref)
		name := parts[1]
		fallback, hasFallback := strings.CutPrefix(parts[2], ":-")
		switch set, _ := l.getenv(name); {
		case l.err != nil:
			return ""
		case name == "":
			l.failEntry(n.entry, "the bot cannot ask for an ${input:...}; write ${NAME} and set that environment variable")
			return ""
		case hasFallback && set == "":
			return fallback
		default:
			return l.lookUp(&n.entry, name)
		}
	})
	l.entries[n.key.String()] = n.entry
	return value
}
