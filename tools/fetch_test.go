package tools

import (
	"compress/gzip"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"bobbin/internal/extract"
)

// fetcherOf takes one of the test's servers for a public one, and leaves the rest to the real guard.
func fetcherOf(t *testing.T, public string, domains ...string) func(said, link string, page int) Result {
	cfg, extractor := settings(), extract.New("", slog.New(slog.DiscardHandler))
	t.Cleanup(func() { _ = extractor.Close() })
	cfg.Fetch.Domains = domains
	r := registry(t, newFetch(cfg, newWeb(func(network, address string, conn syscall.RawConn) error {
		if "http://"+address == public {
			return nil
		}
		return PublicOnly()(network, address, conn)
	}, cfg.MaxFileMB), extractor))
	return func(said, link string, page int) Result {
		got := useAfter(t, r, said, "fetch_url", fmt.Sprintf(`{"url":%q,"page":%d}`, link, page))
		if got.Failed && strings.Contains(got.Text, "127.0.0.1") {
			t.Errorf("%q repeats the link", got.Text)
		}
		return got
	}
}

func untouched(t *testing.T) string {
	return serve(t, func(_ http.ResponseWriter, r *http.Request) { t.Error("asked for", r.RequestURI) })
}

// The guard is only called here: nothing is dialled.
func TestTheGuardPassesOnlyPublicAddresses(t *testing.T) {
	guard := PublicOnly()
	for addresses, public := range map[string]bool{
		"93.184.216.34:80 93.184.216.34:443 [2606:4700::1]:443":                                    true,
		"127.0.0.1:80 0.0.0.0:80 10.1.2.3:80 172.16.0.1:80 192.168.1.1:443 100.64.0.1:80":          false,
		"169.254.169.254:80 168.63.129.16:80 224.0.0.1:80 255.255.255.255:80 93.184.216.34:6379":   false,
		"[::1]:80 [::]:80 [::ffff:127.0.0.1]:80 [fd00::1]:80 [fe80::1%lo]:80 [64:ff9b::a00:1]:443": false,
	} {
		for address := range strings.FieldsSeq(addresses) {
			if err := guard("tcp6", address, nil); (err == nil) != public {
				t.Errorf("%s: %v", address, err)
			}
		}
	}
}

func TestAPrivateAddressIsNotReachedEvenIfGivenOrConfigured(t *testing.T) {
	link, cfg := untouched(t), settings()
	cfg.Fetch.Domains = []string{"127.0.0.1"}
	expect(t, useAfter(t, builtin(t, cfg), link, "fetch_url", fmt.Sprintf(`{"url":%q}`, link)), true, "public address")
}

func TestAMadeUpLinkSendsNothing(t *testing.T) {
	site := untouched(t)
	fetch := fetcherOf(t, site, "docs.example")
	for link, want := range map[string]string{
		site + "/a?q=secret": "a person or a tool", site + "/a/secret": "a person or a tool", site: "a person or a tool",
		strings.Replace(site, "//", "//docs.example@", 1) + "/a": "user name",
		strings.Replace(site, "http", "ftp", 1) + "/a":           "http://", "": "not a valid", site + "/%": "not a valid",
	} {
		expect(t, fetch("Read "+site+"/a.", link, 0), true, want)
	}
}

func TestALongPageIsFetchedOnceAndAShortOneEachTime(t *testing.T) {
	var requests atomic.Int32
	site := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if n := requests.Add(1); r.URL.Path == "/status" {
			fmt.Fprint(w, "request ", n)
			return
		}
		fmt.Fprintf(w, "<html><title>Guide</title><script>hidden()</script><p>%s</p><p>The end.</p>", strings.Repeat("Some words. ", 100))
	})
	fetch := fetcherOf(t, site)
	said := site + "/guide and " + site + "/status"
	expect(t, fetch(said, site+"/guide", 0), false, "read on.]\nTitle: Guide\n\nSome words.")
	expect(t, fetch(said, site+"/guide#end", 2), false, "The end.")
	expect(t, fetch("another thread", site+"/guide", 2), true, "a person or a tool")
	expect(t, fetch(said, site+"/status", 1), false, "request 2")
	expect(t, fetch(said, site+"/status", 1), false, "request 3")
}

func TestRedirectsAreGuardedAndCarryNothing(t *testing.T) {
	site := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Set-Cookie", "a=b")
		switch to := r.FormValue("to"); to {
		case "":
			fmt.Fprintf(w, "referer=%q cookie=%q", r.Referer(), r.Header.Get("Cookie"))
		case "loop":
			http.Redirect(w, r, r.RequestURI, http.StatusFound)
		default:
			http.Redirect(w, r, to, http.StatusFound)
		}
	})
	fetch := fetcherOf(t, site, "127.0.0.1")
	for to, want := range map[string]string{
		untouched(t): "public address", "loop": "too many",
		strings.Replace(site, "http", "ftp", 1): "may not be fetched", strings.Replace(site, "//", "//a:b@", 1): "may not be fetched",
	} {
		expect(t, fetch(site+"/?to="+to, site+"/?to="+to, 1), true, want)
	}
	expect(t, fetch("", site+"/?to=/moved", 1), false, `referer="" cookie=""`)
	expect(t, fetch("", site+"/?to="+strings.Replace(site, "127.0.0.1", "localhost", 1), 1), true, "may not be fetched")
}

func TestWhatCannotBeReadIsNamed(t *testing.T) {
	endless := func(w io.Writer) {
		for err := error(nil); err == nil; {
			_, err = io.WriteString(w, strings.Repeat("and so on ", 1000))
		}
	}
	site := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/declared":
			w.Header().Set("Content-Length", "1048577")
		case "/endless":
			endless(w)
		case "/compressed":
			w.Header().Set("Content-Encoding", "gzip")
			z := gzip.NewWriter(w)
			fmt.Fprint(z, strings.Repeat("a", 1<<20+1))
			_ = z.Close()
		case "/binary":
			fmt.Fprint(w, "PK\x03\x04\x00\x00\x00\x00")
		case "/missing":
			http.Error(w, r.Host, http.StatusNotFound)
		}
	})
	fetch := fetcherOf(t, site)
	for path, want := range map[string]string{
		"/declared": "1 MiB", "/endless": "1 MiB", "/compressed": "1 MiB", "/missing": "HTTP 404",
		"/binary": extract.ErrUnsupported.Error(), "/empty": extract.ErrNoText.Error(),
	} {
		expect(t, fetch(site+path, site+path, 1), true, want)
	}
}
