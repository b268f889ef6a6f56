package discord

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/bwmarrin/discordgo"

	"bobbin/internal/chat"
)

// Discord's error codes.
const (
	unknownChannel     = 10003
	unknownMember      = 10007
	unknownMessage     = 10008
	unknownUser        = 10013
	tooManyOldEdits    = 30046
	forumPostNotReady  = 40058
	missingAccess      = 50001
	notTheAuthor       = 50005
	cannotMessageUser  = 50007
	notATextChannel    = 50008
	missingPermissions = 50013
	wrongChannelType   = 50024
	threadArchived     = 50083
	replyNeedsHistory  = 160002
	threadExists       = 160004
	threadLocked       = 160005
	tooManyThreads     = 160006
	blockedText        = 200000
	blockedTitle       = 200001
	blockedLink        = 240000
)

var errBadToken = errors.New("the Discord token was refused: in the Developer Portal, open the application's Bot page, " +
	"press Reset Token, and put the new one in DISCORD_BOT_TOKEN or discord.token")

// refusal is an error response from Discord.
type refusal struct {
	status int
	code   int // 0 if the response is not one of the API's own
	text   string
}

func (r *refusal) Error() string {
	switch r.code {
	case 0:
		return fmt.Sprintf("Discord answered HTTP %d", r.status)
	case missingAccess, missingPermissions:
		return fmt.Sprintf("Discord answered %q (%d): give the bot's role the permissions of its invite link in this channel", r.text, r.code)
	}
	return fmt.Sprintf("Discord answered %q (%d)", r.text, r.code)
}

func (r *refusal) failure() chat.Failure {
	switch r.code {
	case unknownMessage, notTheAuthor:
		return chat.Missing
	case cannotMessageUser, notATextChannel, wrongChannelType, threadArchived, threadLocked, tooManyThreads:
		return chat.Gone
	case blockedText, blockedTitle, blockedLink, replyNeedsHistory:
		return chat.Refused
	case forumPostNotReady, tooManyOldEdits:
		return chat.Later
	}
	switch {
	case r.status >= http.StatusInternalServerError, r.status < http.StatusMultipleChoices:
		return chat.Unsure
	case r.status == http.StatusBadRequest, r.status == http.StatusRequestEntityTooLarge:
		return chat.Refused
	case r.code != 0 && (r.status == http.StatusForbidden || r.status == http.StatusNotFound):
		return chat.Gone
	}
	return chat.Later // a proxy's page says nothing about the destination
}

// classify turns an error from discordgo into the shared words.
func classify(err error) *chat.SendError {
	if rest, ok := errors.AsType[*discordgo.RESTError](err); ok {
		r := &refusal{status: rest.Response.StatusCode}
		if rest.Message != nil {
			r.code, r.text = rest.Message.Code, rest.Message.Message
		}
		return &chat.SendError{Failure: r.failure(), Err: r}
	}
	if transport, ok := errors.AsType[*url.Error](err); ok {
		return chat.Classify(transport.Err) // without the URL, which may hold an interaction's token
	}
	return chat.Classify(err)
}

func hasCode(err error, codes ...int) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && slices.Contains(codes, r.code)
}

func failed(err error, how chat.Failure) bool { return err != nil && chat.Classify(err).Failure == how }

// recast gives an error another meaning for the caller.
func recast(err error, how chat.Failure) error { return &chat.SendError{Failure: how, Err: err} }
