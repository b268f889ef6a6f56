// Package slacksim simulates one Slack workspace on loopback: Socket Mode, and the part of the
// Web API that the bot uses, with Slack's limits and surprises.
package slacksim

import (
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"bobbin/internal/sim"
)

// The workspace, the bot and its tokens.
const (
	Team     = "T0000SIM"
	BotUser  = "U0000BOT"
	BotID    = "B0000BOT"
	BotToken = "xoxb-simulated"
	AppToken = "xapp-simulated"
)

// Object is a JSON object as Slack sends it.
type Object = map[string]any

// Server is a simulated Slack. It is safe for concurrent use.
type Server struct {
	record *sim.Record
	http   *httptest.Server
	pumps  sync.WaitGroup // the sockets' goroutines, which http does not wait for

	mu         sync.Mutex          // guards the fields below
	wire       map[string]Object   // each message as the API returns it, by timestamp
	under      map[string][]string // the timestamps in each channel, and under each root, in order
	channels   int
	pageSize   int
	directs    []string          // the direct channels that have been written in
	shut       map[string]string // the error that a channel answers with
	left       map[string]bool   // the channels that the bot is not in
	uploads    map[string]*sim.File
	files      map[string]sim.File // those that people attached
	accounts   map[string]Object   // what differs from a full member's users.info
	groups     []group
	enterprise string
	scopes     []string
	handlers   map[string]http.HandlerFunc
	calls      map[string]int
	sockets    []*socket
	favoured   *socket         // takes every new envelope while it is open
	tickets    map[string]bool // socket addresses not yet used
	unacked    []*envelope
	turnAway   string // the reason for which new sockets are disconnected
	lastTS     int64
	serial     int
}

var _ sim.Platform = (*Server)(nil)

// New starts a server that lasts until the test ends.
func New(t testing.TB) *Server {
	s := &Server{
		record: sim.NewRecord(t), wire: map[string]Object{}, shut: map[string]string{}, uploads: map[string]*sim.File{},
		handlers: map[string]http.HandlerFunc{}, calls: map[string]int{}, tickets: map[string]bool{},
		files: map[string]sim.File{}, accounts: map[string]Object{}, left: map[string]bool{},
		under: map[string][]string{}, channels: sim.Channels, pageSize: shortPage,
		scopes: strings.Fields(`app_mentions:read chat:write channels:history groups:history im:history mpim:history
			channels:read groups:read im:read mpim:read users:read usergroups:read files:read files:write reactions:read`),
	}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /api/{method}", s.serveAPI)
	mux.HandleFunc("GET /socket/{ticket}", s.serveSocket)
	mux.HandleFunc("POST /upload/{file}", s.serveUpload)
	mux.HandleFunc("GET /files/{file}", s.serveFile)
	s.http = httptest.NewServer(mux)
	t.Cleanup(func() {
		s.http.CloseClientConnections()
		s.http.Close()
		s.Drop()
		s.pumps.Wait()
	})
	return s
}

// Enlarge gives the workspace that many channels, and fills each page of a list as far as it is asked to.
func (s *Server) Enlarge(channels int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.channels, s.pageSize = channels, math.MaxInt
}

// Name implements sim.Platform.
func (s *Server) Name() string { return "slack" }

// APIURL is the address of the Web API.
func (s *Server) APIURL() string { return s.http.URL + "/api/" }

// Config implements sim.Platform.
func (s *Server) Config() string {
	return fmt.Sprintf("bot_token = %q\napp_token = %q\napi_url = %q\n", BotToken, AppToken, s.APIURL())
}

// UserID implements sim.Platform.
func (s *Server) UserID(person int) string { return fmt.Sprintf("U%08d", person) }

// ChannelID implements sim.Platform.
func (s *Server) ChannelID(channel int) string { return fmt.Sprintf("C%08d", channel) }

// Record implements sim.Platform.
func (s *Server) Record() *sim.Record { return s.record }

// Timestamp is a time as Slack writes it.
func Timestamp(at time.Time) string {
	return fmt.Sprintf("%d.%06d", at.Unix(), at.Nanosecond()/1000)
}

func (s *Server) nextTS() string {
	s.lastTS = max(s.lastTS+1, time.Now().UnixMicro())
	return Timestamp(time.UnixMicro(s.lastTS))
}

func (s *Server) nextID(prefix string) string {
	s.serial++
	return fmt.Sprintf("%s%08d", prefix, s.serial)
}

func isDirect(channel string) bool { return strings.HasPrefix(channel, "D") }
