// Package setup turns a few answers into a first config.
package setup

import (
	"bytes"
	"cmp"
	_ "embed"
	"errors"
	"strings"
	"text/template"

	"bobbin/internal/config"
)

//go:embed config.toml.tmpl
var layout string

// Answers shape the config. An empty one takes its default. The tags make each a flag.
type Answers struct {
	Preset   string   `placeholder:"KIND" help:"Whom it serves: team (the default), or community for tighter limits."`
	Platform string   `placeholder:"NAME" help:"slack, discord, both or none. Default: slack for a team, discord for a community."`
	BaseURL  string   `placeholder:"URL" help:"The model's OpenAI-compatible endpoint. Default: OpenAI if there is a key, else Ollama."`
	Model    string   `placeholder:"NAME" help:"The model's name."`
	Admins   []string `placeholder:"ID" help:"The ids of people who may stop or reset for anyone."`
}

// Community tells whether the bot will be among strangers.
func (a Answers) Community() bool { return a.preset() == "community" }

// Slack tells whether the bot will be there.
func (a Answers) Slack() bool { return a.platform() == "slack" || a.platform() == "both" }

// Discord tells whether the bot will be there.
func (a Answers) Discord() bool { return a.platform() == "discord" || a.platform() == "both" }

func (a Answers) preset() string { return strings.ToLower(cmp.Or(a.Preset, "team")) }

func (a Answers) platform() string {
	if a.Community() {
		return strings.ToLower(cmp.Or(a.Platform, "discord"))
	}
	return strings.ToLower(cmp.Or(a.Platform, "slack"))
}

// Config returns a config that loads and holds no secret. An error names the fix, and repeats no answer.
func (a Answers) Config() ([]byte, error) {
	switch {
	case a.preset() != "team" && !a.Community():
		return nil, errors.New("the preset must be team or community")
	case a.platform() != "none" && !a.Slack() && !a.Discord():
		return nil, errors.New("the platform must be slack, discord, both or none")
	}
	var out bytes.Buffer
	err := template.Must(template.New("").Funcs(template.FuncMap{"text": config.Quote}).Parse(layout)).Execute(&out, struct {
		Answers
		Defaults config.Config
	}{a, config.Default()})
	if err != nil {
		return nil, err
	}
	switch cfg, err := config.LintText(out.Bytes()); {
	case err != nil:
		_, problem, _ := strings.Cut(err.Error(), ": ") // without the line of a file that nobody has seen
		return nil, errors.New(problem)
	case len(cfg.Secrets) > 0:
		return nil, errors.New("model.base_url: holds a login; leave it out here, and put the whole address in OPENAI_BASE_URL")
	}
	return out.Bytes(), nil
}
