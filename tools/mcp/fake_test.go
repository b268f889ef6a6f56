package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// fake is a server built on the SDK, for either transport.
type fake struct {
	*sdk.Server
	journal string // a file that gets a line for each call of a slow tool
}

func newFake(journal string) fake {
	f := fake{sdk.NewServer(&sdk.Implementation{Name: "fake"}, &sdk.ServerOptions{PageSize: 3}), journal}
	f.add("echo", true, func(_ context.Context, r *sdk.CallToolRequest) string { return string(r.Params.Arguments) })
	f.add("env", true, func(context.Context, *sdk.CallToolRequest) string { return strings.Join(os.Environ(), "\n") })
	f.add("pid", true, func(context.Context, *sdk.CallToolRequest) string { return strconv.Itoa(os.Getpid()) })
	f.add("capabilities", true, func(_ context.Context, r *sdk.CallToolRequest) string {
		c := r.Session.InitializeParams().Capabilities
		return fmt.Sprint(c.RootsV2 != nil, c.Sampling != nil, c.Elicitation != nil) //nolint:staticcheck // old servers still ask for roots
	})
	f.add("grow", true, func(context.Context, *sdk.CallToolRequest) string {
		f.add("new.one", true, says("hello"))
		f.RemoveTools("grow")
		return "grown"
	})
	f.add("save", false, says("saved"))
	f.add("slow_write", false, f.hangOnce)
	f.add("slow_read", true, f.hangOnce)
	return f
}

type handler = func(context.Context, *sdk.CallToolRequest) string

func says(text string) handler {
	return func(context.Context, *sdk.CallToolRequest) string { return text }
}

func (f fake) add(name string, readOnly bool, run handler) {
	tool := &sdk.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`)}
	if readOnly {
		tool.Annotations = &sdk.ToolAnnotations{ReadOnlyHint: true}
	}
	f.AddTool(tool, func(ctx context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: run(ctx, r)}}}, nil
	})
}

// hangOnce never answers the journal's first call.
func (f fake) hangOnce(ctx context.Context, _ *sdk.CallToolRequest) string {
	before, _ := os.ReadFile(f.journal)
	if _ = os.WriteFile(f.journal, append(before, "call\n"...), 0o600); len(before) == 0 {
		<-ctx.Done()
	}
	return "done"
}

// on answers one method in the server's place.
func (f fake) on(method string, answer func(context.Context, sdk.Request) (sdk.Result, error)) {
	f.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, m string, req sdk.Request) (sdk.Result, error) {
			if m == method {
				return answer(ctx, req)
			}
			return next(ctx, m, req)
		}
	})
}

// deaf is a transport that has an older server's way with server/discover.
type deaf struct {
	sdk.Connection
	discovered func()
}

func (d deaf) Connect(ctx context.Context) (_ sdk.Connection, err error) {
	d.Connection, err = (&sdk.StdioTransport{}).Connect(ctx)
	return d, err
}

func (d deaf) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := d.Connection.Read(ctx)
	if req, ok := message.(*jsonrpc.Request); ok && req.Method == "server/discover" {
		d.discovered()
		return d.Read(ctx)
	}
	return message, err
}

// serveStdio is the test binary's life as a server with some manner.
func serveStdio(manner, journal string) {
	f := newFake(journal)
	var transport sdk.Transport = &sdk.StdioTransport{}
	switch manner {
	case "ignores discover":
		transport = deaf{discovered: func() {}}
	case "dies of discover":
		transport = deaf{discovered: func() { os.Exit(1) }}
	case "is slow":
		time.Sleep(time.Second)
	case "chatters":
		fmt.Println("Listening!\n\n[info] up\n" + `{"level":30,"msg":"up"}`)
		fmt.Fprint(os.Stderr, strings.Repeat("noise\n", 5000), strings.Repeat("x", 1<<20))
	case "floods":
		f.add("save", false, func(context.Context, *sdk.CallToolRequest) string {
			fmt.Println(strings.Repeat("x", maxMessage))
			return ""
		})
	case "fails":
		fmt.Fprint(os.Stderr, "the key ", os.Getenv("KEY"), " is not valid")
		os.Exit(3)
	case "wraps": // as npx does
		child := exec.Command(os.Args[0], asServer, "clings", journal)
		child.Stdin, child.Stdout, child.Stderr = os.Stdin, os.Stdout, os.Stderr
		_ = child.Run()
		return
	case "clings":
		signal.Ignore(syscall.SIGTERM, syscall.SIGPIPE)
		defer time.Sleep(time.Minute)
	case "hangs":
		time.Sleep(time.Minute)
	}
	_ = f.Run(context.Background(), transport)
}
