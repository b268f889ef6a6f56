package control

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"bobbin/internal/sim"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func serving(t *testing.T, folder string) (stop func()) {
	server, err := Listen(folder, Handlers{
		"echo": func(_ context.Context, argument string, out io.Writer) error {
			_, err := io.WriteString(out, argument)
			return err
		},
		"fail": func(context.Context, string, io.Writer) error { return errors.New("no\n不") },
		"flood": func(_ context.Context, _ string, out io.Writer) (err error) {
			for err == nil {
				_, err = out.Write(make([]byte, 1<<10))
			}
			return err
		},
	})
	sim.Must(t, err)
	return sim.Go(t, server.Run)
}

func TestOnlyItsUserReachesASocketOfAnyLengthAlsoAfterACrash(t *testing.T) {
	for _, name := range []string{"c", strings.Repeat("long", 50)} {
		folder := filepath.Join(t.TempDir(), name)
		crashed, err := Listen(folder, nil)
		sim.Must(t, errors.Join(err, crashed.listener.Close(), os.Chmod(folder, 0o777)))
		if err := Call(t.Context(), folder, "echo", "", io.Discard); !errors.Is(err, ErrUnreachable) {
			t.Errorf("a stale socket gave %v", err)
		}

		stop := serving(t, folder)
		var out strings.Builder
		if err := Call(t.Context(), folder, "echo", "北京\x00", &out); err != nil || out.String() != "北京\x00" {
			t.Errorf("got %q, %v", &out, err)
		}
		for path, want := range map[string]os.FileMode{folder: 0o700, filepath.Join(folder, "socket"): 0o600} {
			info, err := os.Stat(path)
			if sim.Must(t, err); info.Mode().Perm() != want {
				t.Errorf("%s has mode %v", path, info.Mode())
			}
		}
		stop()
		if _, err := os.Stat(folder); err == nil {
			t.Error("the socket's folder is left")
		}
	}
}

type stopper func()

func (stop stopper) Write(p []byte) (int, error) {
	stop()
	return len(p), nil
}

func TestEveryFailureReachesTheCaller(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "c")
	stop := serving(t, folder)
	for _, c := range []struct{ name, want string }{{"fail", "no\n不"}, {"other", "restart it"}, {"flood", "stopped before it had finished"}} {
		if err := Call(t.Context(), folder, c.name, "", stopper(stop)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s gave %v", c.name, err)
		}
	}
}
