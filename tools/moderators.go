package tools

import "context"

// CallModerators is the name of the tool by which the model says that a help channel's documents
// do not cover a question. It takes no arguments, so the model cannot aim the call that follows.
const CallModerators = "call_moderators"

func newCallModerators() Tool {
	tool := Define(CallModerators, "Call when the documents do not cover the question.", func(context.Context, Call, struct{}) (Result, error) {
		return Result{Text: "The moderators will be called after your answer. Say that the documents do not cover this."}, nil
	})
	tool.Parrots = true
	tool.May = func(u User, _ string) bool { return u.Help != "" && !u.Moderator && !u.Scheduled }
	return tool
}
