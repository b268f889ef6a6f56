package llm

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"regexp"
)

// mayNotList is how a key that is good for asking is refused the list of models.
var mayNotList = regexp.MustCompile(`permission|scope|x-api-key|anthropic-version`)

// Reach tells whether the main model can be asked, as far as that shows without spending a token.
// It fails with an *Error, or with the cause of ctx's end.
func (c *Client) Reach(ctx context.Context) error {
	e := c.endpoints[0]
	switch f := e.reach(ctx); {
	case f == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	default:
		return e.explain(f)
	}
}

// reach asks for the list of models, which only a model without a name depends on.
func (e *endpoint) reach(ctx context.Context) *failure {
	_, err := e.list(ctx)
	if err == nil {
		return nil
	}
	f := asFailure(err)
	_, silent := errors.AsType[*url.Error](err)
	switch {
	case silent, f.cause == NoCredit,
		f.status == http.StatusUnauthorized && !mayNotList.MatchString(f.body),
		f.status == http.StatusBadRequest && f.fix == fixKey,
		f.status >= http.StatusBadGateway, f.status/100 == 3:
		return f
	case e.Name == "":
		f.said = "asked which model it serves: " + f.said
		return f
	}
	return nil
}
