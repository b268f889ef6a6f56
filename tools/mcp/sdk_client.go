package mcp

import (
	"context"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// newClient returns a client that offers a server nothing and sends each call once.
func newClient(discoverLimit time.Duration, listChanged func()) *sdk.Client {
	client := sdk.NewClient(&sdk.Implementation{Name: "bobbin", Version: "1"}, &sdk.ClientOptions{
		Capabilities:           &sdk.ClientCapabilities{},                  // the default has roots
		MultiRoundTrip:         &sdk.MultiRoundTripOptions{Disabled: true}, // it would repeat a call
		ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) { listChanged() },
	})
	client.AddSendingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
			// The SDK goes on to initialize if discovery fails, but waits forever if it is ignored.
			if method == "server/discover" {
				var cancel context.CancelFunc
				ctx, cancel = context.WithTimeout(ctx, discoverLimit)
				defer cancel()
			}
			result, err := next(ctx, method, req)
			// A cached list is no sign of life, and hides a change that came while it was on its way.
			if page, ok := result.(*sdk.ListToolsResult); ok && page != nil {
				page.TTLMs = 0
			}
			return result, err
		}
	})
	return client
}
