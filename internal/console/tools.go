package console

import (
	"net/http"

	"bobbin/internal/docs"
	"bobbin/internal/journal"
	"bobbin/tools"
	"bobbin/tools/mcp"
)

// healthDays is the period over which a tool's failures are counted.
const healthDays = 7

type toolsPage struct {
	Days    int
	Tools   []toolRow
	Servers []mcp.Health
	Docs    []docs.Health
}

type toolRow struct {
	Name, Description string
	journal.Calls
}

// Health allows a few failures, since a model's wrong arguments count too.
func (t toolRow) Health() string {
	switch {
	case t.All == 0:
		return "unused"
	case t.Failed*2 > t.All:
		return "failing"
	case t.Failed*10 > t.All:
		return "shaky"
	}
	return "healthy"
}

func (c *Console) tools(w http.ResponseWriter, r *http.Request) error {
	report, err := journal.Recent(r.Context(), c.Store, healthDays)
	if err != nil {
		return err
	}
	page := toolsPage{Days: healthDays, Servers: c.Servers.Health(), Docs: c.Library.Health()}
	for _, tool := range c.Tools.All() {
		if calls := report.Tools[tool.Name]; calls.All > 0 || c.Tools.MaySee(tools.Operator(), tool.Name, nil) {
			page.Tools = append(page.Tools, toolRow{tool.Name, tool.Description, calls})
		}
	}
	for i, server := range page.Servers {
		page.Servers[i].Error = c.Redact(server.Error)
	}
	for i, collection := range page.Docs {
		page.Docs[i].Problem = c.Redact(collection.Problem)
	}
	return c.render(w, r, view{Template: "tools", Title: "Tools", Page: page})
}
