package llm

import (
	"strings"
	"testing"

	"bobbin/internal/config"
	"bobbin/internal/sim/modelsim"
)

func picture(data string) Image { return Image{"image/png", []byte(data)} }

func showing(text string, pictures ...string) Message {
	m := pinned(text)
	for _, data := range pictures {
		m.Images = append(m.Images, picture(data))
	}
	return m
}

// seen joins the data of the last request's images.
func seen(server *modelsim.Server) (data string) {
	requests := server.Requests()
	for _, image := range requests[len(requests)-1].Images() {
		data += string(image.Data)
	}
	return data
}

var done = modelsim.InTurn(modelsim.Reply{Text: "Done."})

func TestImagesGoOnEveryAPIAndProtocolWhateverTheirBytes(t *testing.T) {
	t.Parallel()
	big := strings.Repeat("b", 200_000)
	for _, api := range []config.API{config.ChatCompletions, config.Responses} {
		for _, protocol := range []config.Protocol{config.Native, config.Text} {
			m := anyModel()
			m.API, m.Protocol = api, protocol
			c, server := simulate(t, m)
			reply := complete(t, c, question(showing("Look.", "a", big), called("1"), showing("", "c")))
			if seen(server) != "a"+big+"c" || reply.Blind || reply.Omitted != 0 || reply.Fullness < 0.15 || reply.Fullness > 0.17 {
				t.Errorf("%s, %s: saw %.9q and replied %+v", api, protocol, seen(server), reply)
			}
			wantText(t, server.Requests()[0].Messages[1].Text, "Why?", "Look.", "!Left out")
		}
	}
}

func TestWithoutVisionANoteTakesTheImagesPlace(t *testing.T) {
	t.Parallel()
	m := anyModel()
	m.Vision = false
	c, server := simulate(t, m)
	if !complete(t, c, question(showing("", "a", "b"))).Blind || complete(t, c, question()).Blind {
		t.Error("Blind must be set for the request with images alone")
	}
	wantText(t, server.Requests()[0].Raw, "Left out: 2 image", "!base64")
}

func TestARefusalOfImagesIsRememberedOnlyIfItIsOfAll(t *testing.T) {
	t.Parallel()
	for _, r := range []struct {
		status int
		says   string
		all    bool
	}{
		{400, "Invalid content type. image_url is only supported by certain models.", true},
		{400, "messages[1]: unknown variant `image_url`, expected `text` at line 1", true},
		{400, "this model does not support image input", true},
		{400, "Model does not support images. Please use a model that does.", true},
		{400, "qwen is not a multimodal model", true},
		{400, "messages[1].content must be a string", true},
		{404, "No endpoints found that support image input", true},
		{500, "image input is not supported - hint: you may need to provide the mmproj", true},
		{400, "You uploaded an unsupported image.", false},
		{400, "Bad request.", false},
		{400, "content_policy_violation", false},
		{400, "The prompt is too long.", false},
		{413, "Request Entity Too Large", false},
		{500, "Failed to process image", false},
		{500, "The runner has stopped.", false},
	} {
		c, server := simulate(t, anyModel())
		server.Script(func(req modelsim.Request) modelsim.Reply {
			if len(req.Images()) > 0 {
				return modelsim.Failure(r.status, "error", r.says)
			}
			return done(req)
		})
		if !complete(t, c, question(showing("Look.", "a"))).Blind {
			t.Errorf("%s: Blind is not set", r.says)
		}
		wantText(t, lastBody(server), "Look.", "Left out: 1 image")
		server.Script(done)
		if blind := complete(t, c, question(showing("Look.", "a"))).Blind; blind != r.all {
			t.Errorf("%s: the next request has Blind %v", r.says, blind)
		}
		if p := c.endpoints[0].profile("m"); p.window != 32000 || p.output != 8192 {
			t.Errorf("%s: learnt %+v", r.says, p)
		}
	}
}

func TestOtherFailuresDoNotCostTheImages(t *testing.T) {
	t.Parallel()
	for _, failure := range []modelsim.Reply{
		modelsim.Failure(429, "rate_limit_exceeded", "Too many images a minute."),
		modelsim.Failure(500, "server_error", "Sorry."),
		modelsim.Failure(400, "error", "Extra inputs are not permitted: stream_options"),
		modelsim.Failure(400, "error", "This model's maximum context length is 8192 tokens."),
	} {
		c, server := simulate(t, anyModel())
		server.Script(modelsim.InTurn(failure, modelsim.Reply{Text: "Done."}))
		if complete(t, c, question(showing("Look.", "a"))).Blind || seen(server) != "a" {
			t.Errorf("the image was lost after %s", failure.Body)
		}
	}
}

func TestAnOldBadImageDoesNotHideANewOne(t *testing.T) {
	t.Parallel()
	c, server := simulate(t, anyModel())
	server.Script(func(r modelsim.Request) modelsim.Reply {
		if string(r.Images()[0].Data) == "bad" {
			return modelsim.Failure(400, "image_parse_error", "Could not process image")
		}
		return done(r)
	})
	if complete(t, c, question(showing("", "bad"), answer("Hm."), showing("", "good"))).Blind || seen(server) != "good" {
		t.Errorf("saw %q", seen(server))
	}
}

func TestAFallbackThatCannotSeeStillAnswers(t *testing.T) {
	t.Parallel()
	c, server := simulate(t, anyModel(), model("other.test", "plain"))
	server.Script(func(r modelsim.Request) modelsim.Reply {
		if r.Model == "m" {
			return modelsim.Failure(401, "invalid_api_key", "No.")
		}
		return modelsim.TextOnly(done)(r)
	})
	if !complete(t, c, question(showing("", "a"))).Blind || c.endpoints[0].profile("m").quirks.has(noVision) {
		t.Error("only the fallback should be blind")
	}
}

func TestTheNewestImagesThatFitAreShown(t *testing.T) {
	t.Parallel()
	for window, want := range map[int]string{1000: "", 5000: "kl", 32000: "cdefghijkl"} {
		c, server := windowed(t, window)
		if !complete(t, c, question(showing("", strings.Split("abcdefghijkl", "")...))).Blind || seen(server) != want {
			t.Errorf("saw %q in a window of %d", seen(server), window)
		}
	}
}
