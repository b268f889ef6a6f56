package doctor

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"bobbin/internal/chat"
	"bobbin/internal/config"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestChecksShareOneDeadlineAndKeepTheirOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stuck := func(ctx context.Context) []chat.Finding {
			<-ctx.Done()
			return finding(chat.Broken, "stuck", "%v", context.Cause(ctx))
		}
		var out strings.Builder
		began := time.Now()
		err := Run(t.Context(), &out, strings.NewReplacer("hunter22", "[redacted]").Replace,
			stuck, Found(finding(chat.Flawed, "quick", "two\nlines of hunter22")...), stuck)
		line := "FAIL  stuck: " + errPatience.Error() + "\n"
		if want := line + "warn  quick: two lines of [redacted]\n" + line; out.String() != want || time.Since(began) != patience || err == nil {
			t.Errorf("after %s it gave %v and\n%s", time.Since(began), err, &out)
		}
	})
}

func TestAnInterruptedRunBlamesNothing(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	var out strings.Builder
	err := Run(ctx, &out, unredacted, func(context.Context) []chat.Finding {
		interrupt()
		return finding(chat.Broken, "model", "cancelled")
	})
	if err == nil || out.Len() > 0 {
		t.Errorf("it gave %v and %q", err, &out)
	}
}

func TestAConsoleOpenToOtherMachinesNeedsAProxy(t *testing.T) {
	for url, want := range map[string]chat.Verdict{"": chat.Flawed, "https://bobbin.example": chat.Sound} {
		if got := Console(config.Console{Listen: ":8321", URL: url}, true)(t.Context()); got[0].Verdict != want {
			t.Errorf("with the url %q: %v", url, got)
		}
	}
}
