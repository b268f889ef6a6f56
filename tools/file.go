package tools

import (
	"context"

	"bobbin/internal/config"
)

// ReadFile is the name of the tool that pages through attachments.
const ReadFile = "read_file"

type fileArguments struct {
	Name string `json:"name"`
	Page int    `json:"page,omitempty" jsonschema:"from 1"`
}

func newReadFile(cfg config.Tools) Tool {
	return Define(ReadFile, "Read a page of a file attached in this conversation.",
		func(ctx context.Context, call Call, args fileArguments) (Result, error) {
			text, err := call.Conversation.File(ctx, args.Name)
			if err != nil {
				return failure("%v", err), nil
			}
			return paged(text, args.Page, cfg), nil
		})
}
