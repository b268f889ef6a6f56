package main

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"time"

	"bobbin/internal/sim/modelsim"
	"bobbin/internal/sim/weathersim"
)

const deployed = "Deployed, in pretence."

const configText = `[model]
base_url = %q
api_key = "none-is-needed"
name = %q

[console]
listen = "127.0.0.1:0"
notice = "Demo: the model is scripted and the weather is simulated. The rest is the real bot. Say hello for the questions that it knows."

[limits]
user_turns_per_minute = 100

[log]
level = "warn"

[tools.weather]
%s
[tools.http.deploy]
description = "Deploy a release."
method = "POST"
url = %q
parameters.version = { type = "string", required = true }
allow = ["everyone"]
approvers = ["asker"]
`

// services is all that the bot talks to, on loopback.
type services struct {
	config string
	stops  []func()
}

func startServices() *services {
	s := &services{}
	model := modelsim.Start(func(err error) { log.Print("the scripted model refused a request: ", err) })
	model.Script(script)

	target, _ := url.Parse(model.URL()) // it is a server's own
	target.Path = ""
	slowed := httputil.NewSingleHostReverseProxy(target)
	slowed.ErrorLog = log.New(io.Discard, "", 0) // Stop cuts a stream short
	slowed.ModifyResponse = func(r *http.Response) error {
		r.Body = trickle{r.Body}
		return nil
	}
	mux := http.NewServeMux()
	mux.Handle("/v1/", slowed)
	mux.HandleFunc("POST /deploys", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, deployed) })
	front := httptest.NewServer(mux)

	s.Cleanup(model.Close)
	s.Cleanup(front.Close)
	s.config = fmt.Sprintf(configText, front.URL+"/v1", modelsim.Name, weathersim.New(s).Config(), front.URL+"/deploys")
	return s
}

// Cleanup has stop called by close.
func (s *services) Cleanup(stop func()) { s.stops = append(s.stops, stop) }

func (s *services) close() {
	for _, stop := range s.stops {
		stop()
	}
}

// trickle is a stream at about the speed at which a model writes.
type trickle struct{ io.ReadCloser }

func (t trickle) Read(p []byte) (int, error) {
	time.Sleep(35 * time.Millisecond)
	return t.ReadCloser.Read(p[:min(len(p), 160)]) // about one event
}
