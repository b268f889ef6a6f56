package sim

import (
	"regexp"
	"strings"
	"testing"

	"bobbin/internal/chat"
)

// WantFinding fails the test unless a finding with the verdict matches pattern as "Subject: Detail",
// none is worse, and each is one line.
func WantFinding(t testing.TB, findings []chat.Finding, verdict chat.Verdict, pattern string) {
	t.Helper()
	want, found := regexp.MustCompile(pattern), false
	for _, f := range findings {
		found = found || f.Verdict == verdict && want.MatchString(f.Subject+": "+f.Detail)
		if f.Verdict > verdict || strings.Contains(f.Detail, "\n") {
			t.Errorf("unexpected: %+v", f)
		}
	}
	if !found {
		t.Errorf("no finding with verdict %d matches %s: %+v", verdict, pattern, findings)
	}
}
