package discord

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"bobbin/internal/sim"
	"bobbin/internal/sim/discordsim"
)

func TestGreetsWithTheInviteLinkAndSaysGoodbye(t *testing.T) {
	w := newWorld(t)
	w.listen()
	equal(t, w.Stats().Intents, 46593)
	w.shutDown()
	equal(t, w.logs.Count("\n"), 1)
	equal(t, w.logs.Count("client_id="+discordsim.BotID+"&scope=bot+applications.commands&permissions=309237763072"), 1)
	equal(t, slices.Equal(w.Stats().CloseCodes, []int{1000}), true)
}

func TestSurvivesBrokenHandshakes(t *testing.T) {
	reconnect, ack := []object{{"op": 7}}, []object{{"op": 11}}
	for name, h := range map[string]discordsim.Handshake{
		"op 7 before Hello": {BeforeHello: reconnect},
		"op 7 after Hello":  {AfterHello: reconnect},
		"op 11":             {BeforeHello: ack, AfterHello: ack},
		"op 1":              {AfterHello: []object{{"op": 1}}},
		"op 1 and no READY": {AfterHello: []object{{"op": 1}}, Stall: true},
		"op 9":              {Invalid: true},
		"no interval":       {BeforeHello: []object{{"op": 10, "d": object{}}}},
		"silence":           {Silent: true},
		"no READY":          {Stall: true},
		"4000":              {Close: 4000},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.bot.timing.handshake = 300 * time.Millisecond
			w.Set(func(s *discordsim.Settings) { s.Handshakes = []discordsim.Handshake{h} })
			w.listen()
			w.flush()
		})
	}
}

func TestReconnectsAndMissesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		harm    func(*discordsim.Server)
		resumes int
	}{
		"a cut":          {(*discordsim.Server).Cut, 1},
		"a deaf socket":  {(*discordsim.Server).Deafen, 1},
		"op 7":           {func(s *discordsim.Server) { s.SendFrame(`{"op":7}`) }, 1},
		"resumable op 9": {func(s *discordsim.Server) { s.SendFrame(`{"op":9,"d":true}`) }, 1},
		"4008":           {func(s *discordsim.Server) { s.CloseWith(4008) }, 1},
		"4009":           {func(s *discordsim.Server) { s.CloseWith(4009) }, 0},
		"an expiry":      {(*discordsim.Server).Drop, 0},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.Set(func(s *discordsim.Settings) { s.Heartbeat = 600 * time.Millisecond })
			w.listen()
			c.harm(w.Server)
			w.heard(w.ask(0).Message)
			equal(t, min(w.Stats().Resumes, 1), c.resumes)
			equal(t, w.Stats().Identifies, 2-c.resumes)
			equal(t, slices.Contains(w.Stats().CloseCodes, 1000), false)
			equal(t, w.logs.Count("level=WARN"), 0)
		})
	}
}

func TestAQuietSocketStaysOpen(t *testing.T) {
	w := newWorld(t)
	w.Set(func(s *discordsim.Settings) { s.Heartbeat = time.Second })
	w.listen()
	time.Sleep(2500 * time.Millisecond)
	equal(t, w.Stats().Connections, 1)
}

func TestGivesUpASessionThatCannotBeResumed(t *testing.T) {
	w := newWorld(t)
	w.listen()
	w.Set(func(s *discordsim.Settings) {
		s.Handshakes = slices.Repeat([]discordsim.Handshake{{Close: 4000}}, maxResumes)
	})
	w.Cut()
	w.heard(w.ask(0).Message)
	equal(t, w.Stats().Identifies, 2)
}

func TestStopsForWhatOnlyTheOperatorCanFix(t *testing.T) {
	for code, fix := range map[int]string{0: "Reset Token", 4004: "Reset Token", 4011: "fewer than 2,500", 4013: "upgrade"} {
		t.Run(fix, func(t *testing.T) {
			w := newWorld(t)
			if code == 0 {
				w.Set(func(s *discordsim.Settings) { s.Token = "another" })
				w.start()
			} else {
				w.listen()
				w.CloseWith(code)
			}
			<-w.done
			equal(t, strings.Contains(w.stop().Error(), fix), true)
			equal(t, w.Stats().Connections, min(code, 1))
			equal(t, w.logs.Count("level=WARN"), 0)
		})
	}
}

func TestLogsAnOutageOnce(t *testing.T) {
	w := newWorld(t)
	var tries atomic.Int32
	w.intercept("/gateway", func(rw http.ResponseWriter, r *http.Request) bool {
		return tries.Add(1) <= 10 && respond(http.StatusServiceUnavailable, "")(rw, r)
	})
	w.listen()
	equal(t, w.logs.Count("level=WARN"), 1)
	equal(t, w.logs.Count("discord.api_url"), 1)
	equal(t, w.logs.Count(discordsim.Token), 0)
}

func TestShutsDownInTheMiddleOfAHandshake(t *testing.T) {
	w := newWorld(t)
	w.bot.timing.handshake = time.Hour
	w.Set(func(s *discordsim.Settings) { s.Handshakes = []discordsim.Handshake{{Silent: true}} })
	w.start()
	w.await("the socket", func() bool { return w.Stats().Connections == 1 })
	equal(t, w.stop(), nil)
}

func TestQuickRestartsConnectAtOnce(t *testing.T) {
	w := newWorld(t)
	for range 25 {
		w.bot.timing.identifyGap, w.bot.timing.reconnect.First = time.Hour, time.Hour
		w.listen()
		w.shutDown()
	}
	equal(t, w.Stats().Identifies, 25)
}

func TestWaitsWhenTheDaysIdentifiesAreUsedUp(t *testing.T) {
	w := newWorld(t)
	w.Set(func(s *discordsim.Settings) { s.IdentifiesLeft, s.IdentifyReset = 1, time.Second })
	w.start()
	w.await("the warning", func() bool { return w.logs.Count("used up") > 0 })
	equal(t, w.Stats().Connections, 0)
	w.Set(func(s *discordsim.Settings) { s.IdentifiesLeft = 1000 })
	w.await("the connection", w.Connected)
}

func TestADayOfRestartsStaysUnderTheIdentifyCap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		state, identifies := &sim.Inbox{}, 0
		for start := time.Now(); time.Since(start) < 24*time.Hour; identifies++ {
			budget, err := loadIdentifyBudget(t.Context(), state, 5*time.Second)
			equal(t, err, nil)
			equal(t, budget.await(t.Context()), nil)
			equal(t, budget.spend(t.Context()), nil)
		}
		equal(t, identifies, 820)
	})
}
