package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/term"

	"bobbin/adapters/discord"
	"bobbin/adapters/slack"
	"bobbin/internal/config"
	"bobbin/internal/setup"
)

type initCommand struct {
	setup.Answers `embed:""`
	Yes           bool `short:"y" help:"Ask nothing: take the default for what no flag gives."`
	Force         bool `help:"Replace the config if there is one."`
}

func (c initCommand) Run(p process, named configPath) error {
	path := cmp.Or(string(named), config.DefaultFile)
	if _, err := os.Lstat(path); err == nil && !c.Force {
		return fmt.Errorf("%s exists: pass --force to replace it, or name another file with --config", path)
	}
	if _, err := c.Config(); err != nil { // no answer could mend a bad flag
		return err
	}
	token, _ := p.env("DISCORD_BOT_TOKEN")
	if keyboard, ok := p.stdin.(*os.File); ok && !c.Yes && term.IsTerminal(int(keyboard.Fd())) {
		if err := c.interview(keyboard, p.stderr, &token); err != nil {
			return err
		}
	}
	if err := c.write(path); err != nil {
		return err
	}
	bot := "bot"
	if named != "" {
		bot += " --config '" + strings.ReplaceAll(path, "'", `'\''`) + "'"
	}
	fmt.Fprintf(p.stdout, "Wrote %s. Next:\n", path)
	for i, step := range c.nextSteps(bot, token) {
		fmt.Fprintf(p.stdout, "\n%d. %s\n", i+1, step)
	}
	return nil
}

// interview fills in the answers that are missing, and Discord's token if the invite link needs it.
func (c *initCommand) interview(keyboard *os.File, screen io.Writer, token *string) error {
	fd := int(keyboard.Fd())
	before, err := term.MakeRaw(fd)
	if err != nil {
		return fmt.Errorf("use the terminal: %w: pass --yes and flags instead", err)
	}
	defer func() { _ = term.Restore(fd, before) }()
	t := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{keyboard, screen}, "")
	if width, height, err := term.GetSize(fd); err == nil && width > 0 {
		_ = t.SetSize(width, height) // it only draws the line again
	}
	fmt.Fprint(t, "Enter takes what is in brackets.\n\n")
	if err := c.Ask(t); err != nil || !c.Discord() || *token != "" {
		return err
	}
	fmt.Fprintln(t, "If you have the Discord bot's token, paste it to get the invite link. It is neither shown nor saved.")
	if *token, err = t.ReadPassword("[later] > "); err != nil {
		return setup.ErrStopped
	}
	fmt.Fprintln(t)
	return nil
}

func (c initCommand) write(path string) error {
	text, err := c.Config()
	if err != nil {
		return err
	}
	flags := os.O_WRONLY | os.O_CREATE | os.O_EXCL
	if c.Force {
		flags = os.O_WRONLY | os.O_CREATE | os.O_TRUNC
	}
	file, err := os.OpenFile(path, flags, 0o600) // it has no secret yet, but is where people put them
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no folder %s: make it, or name another file with --config", filepath.Dir(path))
	} else if err != nil {
		return fmt.Errorf("write the config: %w", err)
	}
	_, err = file.Write(text)
	return errors.Join(err, file.Close())
}

// nextSteps is given the command that runs the bot with the new config.
func (c initCommand) nextSteps(bot, discordToken string) []string {
	steps := []string{"If the model needs a key:\n     export OPENAI_API_KEY=..."}
	if c.Slack() {
		steps = append(steps,
			"Create the Slack app with this link:\n\n"+slack.ManifestLink(),
			"Under Basic Information, make an App-Level Token with the scope connections:write.\n"+
				"   Under OAuth & Permissions, install the app and copy the Bot User OAuth Token.\n"+
				"     export SLACK_APP_TOKEN=xapp-... SLACK_BOT_TOKEN=xoxb-...\n"+
				"   Then type /invite @bobbin in a channel.")
	}
	if c.Discord() {
		invite := fmt.Sprintf("Add the bot to your server with the invite link that `%s doctor` then prints.", bot)
		if link, ok := discord.InviteLink(discordToken); ok {
			invite = "Add the bot to your server with this link:\n\n" + link
		}
		steps = append(steps, "Create an application at https://discord.com/developers/applications.\n"+
			"   On its Bot page, turn on Message Content Intent and copy the token.\n"+
			"     export DISCORD_BOT_TOKEN=...", invite)
	}
	return append(steps, fmt.Sprintf("Check it all, and start:\n     %s doctor\n     %[1]s", bot))
}
