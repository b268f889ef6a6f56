package sim

import (
	"flag"
	"fmt"
	"os"
	"testing"
	"time"

	"go.uber.org/goleak"
)

// Main runs a package's tests and fails if they leave a goroutine behind. It allows a few seconds,
// because discordgo sleeps for one after it is closed. Since such tests mostly wait, more of them
// run side by side than there are processors.
func Main(m *testing.M) {
	_ = flag.Set("test.parallel", "12") // unless the command line says otherwise
	if code := m.Run(); code != 0 {
		os.Exit(code)
	}
	for start := time.Now(); ; {
		err := goleak.Find()
		if err == nil {
			return
		}
		if time.Since(start) > 5*time.Second {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	}
}
