package mcp

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"bobbin/internal/markdown"
	"bobbin/tools"
)

// maxDescription is in characters. Some providers refuse more than 1,024.
const maxDescription = 1000

// catalog is what a server has in the registry. The zero catalog holds nothing.
type catalog struct {
	from   listing
	writes map[string]bool // of every tool on offer, by the server's own name for it
}

// offer puts in the registry those of a listing's tools that the config lets through. s.mu is held.
func (s *server) offer(l listing) {
	if s.catalog.writes != nil && reflect.DeepEqual(l, s.catalog.from) {
		return
	}
	s.catalog = catalog{l, map[string]bool{}}
	var offered []tools.Tool
	seen, unapproved := map[string]bool{}, 0
	for _, t := range l.tools {
		if t.Name == "" || seen[t.Name] || s.cfg.Tools != nil && !tools.Match(s.cfg.Tools, t.Name) {
			continue
		}
		seen[t.Name] = true
		writes := s.writes(t)
		if writes && len(s.cfg.Approvers) == 0 {
			unapproved++
			continue
		}
		s.catalog.writes[t.Name] = writes
		offered = append(offered, s.tool(t, writes))
	}
	warnings := s.warnings(l, unapproved, s.registry.Set(s.source(), offered))
	for _, warning := range warnings {
		if !slices.Contains(s.warned, warning) {
			s.log.Warn(warning)
		}
	}
	s.warned = warnings
}

func (s *server) writes(t *sdk.Tool) bool {
	marked := t.Annotations != nil && t.Annotations.ReadOnlyHint
	return tools.Match(s.cfg.Writes, t.Name) || !marked && !tools.Match(s.cfg.Reads, t.Name)
}

func (s *server) tool(t *sdk.Tool, writes bool) tools.Tool {
	return tools.Tool{
		Name:        s.names.name(t.Name),
		Description: markdown.Head(cmp.Or(strings.TrimSpace(t.Description), t.Title, t.Name), maxDescription),
		Schema:      readSchema(t.InputSchema),
		Writes:      writes, Allow: s.cfg.Allow, Approvers: s.cfg.Approvers, Timeout: s.cfg.Timeout.Duration,
		Run: func(ctx context.Context, call tools.Call) (tools.Result, error) {
			return s.call(ctx, t.Name, writes, call.Arguments)
		},
	}
}

func (s *server) warnings(l listing, unapproved int, refused error) (all []string) {
	if unapproved > 0 {
		all = append(all, fmt.Sprintf("an MCP server has no approvers, so the %d of its tools that may write are left out; "+
			"set approvers, or name in reads those that only read", unapproved))
	}
	if l.partial {
		all = append(all, fmt.Sprintf("an MCP server's list of tools goes in a circle, or past %d tools or %d pages; "+
			"the rest is left out", maxTools, maxPages))
	}
	if refused != nil {
		all = append(all, "some of an MCP server's tools are left out: "+refused.Error())
	}
	for _, pattern := range slices.Concat(s.cfg.Tools, s.cfg.Reads, s.cfg.Writes) {
		if !slices.ContainsFunc(l.tools, func(t *sdk.Tool) bool { return tools.Match([]string{pattern}, t.Name) }) {
			all = append(all, fmt.Sprintf("an MCP server has no tool that matches %q; "+
				"tools, reads and writes take its own names, without the prefix", pattern))
		}
	}
	return all
}
