// Package discordsim is a Discord on loopback: the gateway and the REST API of two servers, with
// the limits and the failures that a bot meets on the real one.
package discordsim

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"testing"
	"time"

	"bobbin/internal/sim"
)

// The bot's token, and the ids of its server, its user and the role that Discord made for it.
const (
	Token   = "simulated.discord.token"
	GuildID = "500000000000000001"
	BotID   = "500000000000000002"
	RoleID  = "500000000000000003"
)

// OtherGuildID is a second server, which the bot is not in before Join.
const OtherGuildID = "500000000000000004"

// The numbers of more channels, for sim.Post.Channel.
const (
	Forum = sim.Channels + iota
	Voice
	Elsewhere // the other server's only channel
)

const (
	firstChannel = 510000000000000000
	firstPerson  = 520000000000000000
	firstDirect  = 530000000000000000
	firstTag     = 550000000000000000
	otherBotID   = "540000000000000000"
	epoch        = 1420070400000
)

// Object is a JSON object.
type Object = map[string]any

// Server is a simulated Discord. It is safe for concurrent use.
type Server struct {
	record   *sim.Record
	http     *httptest.Server
	handlers sync.WaitGroup // the sockets' handlers, which http does not wait for

	mu           sync.Mutex // guards the fields below, and all that they point to
	settings     Settings
	stats        Stats
	lastID       int64
	signature    int // of the links that are valid
	added        int // channels
	guilds       []*guild
	channels     map[string]*channel
	messages     map[string]*message // those that are not deleted
	nonces       map[string]string   // to message ids
	interactions map[string]*interaction
	sockets      map[*socket]bool
	sessions     map[string]*session
	closed       bool
}

// Settings are how the application is set up, and how Discord treats it.
type Settings struct {
	Token          string
	Heartbeat      time.Duration
	ContentFlag    bool          // the application's flags say that it has the message-content intent
	ContentIntent  bool          // it does have it
	IdentifiesLeft int           // of the day's 1,000
	IdentifyReset  time.Duration // until they are topped up
	Endpoint       string        // the application's Interactions Endpoint URL
	Backdate       time.Duration // how long ago new messages seem written, and threads archived; it may only shrink
	Handshakes     []Handshake   // what the next connections meet, one each
	// Intercept sees each REST request and download first, and returns true if it has answered it.
	Intercept func(http.ResponseWriter, *http.Request) bool
}

// Stats are what the bot has done so far.
type Stats struct {
	Connections, Identifies, Resumes int
	Intents                          int      // of the last Identify
	CloseCodes                       []int    // that the bot has closed sockets with
	Acknowledged                     int      // presses answered in time
	Calls                            []string // such as "GET /channels/1/messages 200"
}

var _ sim.Platform = (*Server)(nil)

// New starts a server that lasts as long as the test.
func New(t testing.TB) *Server {
	s := &Server{
		record: sim.NewRecord(t),
		settings: Settings{
			Token: Token, Heartbeat: 41250 * time.Millisecond, ContentFlag: true, ContentIntent: true,
			IdentifiesLeft: 1000, IdentifyReset: 24 * time.Hour,
		},
		channels: map[string]*channel{}, messages: map[string]*message{}, nonces: map[string]string{},
		interactions: map[string]*interaction{}, sockets: map[*socket]bool{}, sessions: map[string]*session{},
	}
	home, other := &guild{id: GuildID, joined: time.Now(), strangers: map[string]bool{}}, &guild{id: OtherGuildID}
	s.guilds = []*guild{home, other}
	kinds := map[int]int{Forum: forumChannel, Voice: voiceChannel}
	for n := range Elsewhere + 1 {
		s.channels[ChannelID(n)] = &channel{id: ChannelID(n), kind: kinds[n], name: fmt.Sprint("channel", n), guild: home}
	}
	s.channels[ChannelID(Elsewhere)].guild = other
	s.http = httptest.NewServer(s.routes())
	t.Cleanup(s.close)
	return s
}

func (s *Server) close() {
	s.locked(func() { s.closed = true })
	s.Drop()
	s.http.CloseClientConnections()
	s.http.Close()
	s.handlers.Wait()
}

// Name implements sim.Platform.
func (s *Server) Name() string { return "discord" }

// Config implements sim.Platform.
func (s *Server) Config() string { return fmt.Sprintf("token = %q\napi_url = %q\n", Token, s.URL()) }

// Record implements sim.Platform.
func (s *Server) Record() *sim.Record { return s.record }

// UserID implements sim.Platform.
func (s *Server) UserID(person int) string { return strconv.Itoa(firstPerson + person) }

// ChannelID implements sim.Platform.
func (s *Server) ChannelID(channel int) string { return ChannelID(channel) }

// URL returns the address that stands in for https://discord.com.
func (s *Server) URL() string { return s.http.URL }

// ChannelID returns the id of a numbered channel.
func ChannelID(n int) string { return strconv.Itoa(firstChannel + n) }

// Set changes the settings.
func (s *Server) Set(change func(*Settings)) { s.locked(func() { change(&s.settings) }) }

// Stats returns the counts so far.
func (s *Server) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stats
}

func (s *Server) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

func (s *Server) nextID() string {
	s.lastID = max(s.lastID+1, (time.Now().Add(-s.settings.Backdate).UnixMilli()-epoch)<<22)
	return strconv.FormatInt(s.lastID, 10)
}

func number(id string) int64 {
	n, _ := strconv.ParseInt(id, 10, 64)
	return n
}

// user returns the user object for an id.
func user(id string) Object {
	switch id {
	case BotID:
		return Object{"id": id, "username": "bobbin", "bot": true}
	case otherBotID:
		return Object{"id": id, "username": "otherbot", "bot": true}
	}
	return Object{"id": id, "username": fmt.Sprint("person", number(id)-firstPerson), "global_name": nil}
}
