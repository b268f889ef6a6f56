package console

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"time"

	"bobbin/memory"
)

// A keyring knows secrets that last for a time. The store holds only their hashes, so that a
// backup lets nobody in.
type keyring struct {
	values memory.Values
	prefix string
	life   time.Duration
}

// How long a login link and a session last.
const (
	LinkLife    = 10 * time.Minute
	sessionLife = 7 * 24 * time.Hour
)

func (c *Console) links() keyring    { return keyring{c.Store, "console/link/", LinkLife} }
func (c *Console) sessions() keyring { return keyring{c.Store, "console/session/", sessionLife} }

// LoginLink returns a link that logs in once. It must never be logged.
func (c *Console) LoginLink(ctx context.Context) (string, error) {
	token := rand.Text()
	return c.URL() + "/login?token=" + token, c.links().add(ctx, token)
}

// add makes a secret good, and drops those that have expired.
func (k keyring) add(ctx context.Context, secret string) error {
	if err := k.keepOnly(ctx, lasts); err != nil {
		return err
	}
	return k.values.Set(ctx, k.key(secret), time.Now().Add(k.life).UTC().Format(time.RFC3339))
}

func (k keyring) keepOnly(ctx context.Context, wanted func(until string) bool) error {
	issued, err := k.values.Scan(ctx, memory.Span{Prefix: k.prefix})
	for _, v := range issued {
		if err == nil && !wanted(v.Text) {
			err = k.values.Set(ctx, v.Key, "")
		}
	}
	return err
}

func (k keyring) holds(ctx context.Context, secret string) (bool, error) {
	until, err := k.values.Get(ctx, k.key(secret))
	return lasts(until), err
}

// spend withdraws a secret, and tells whether it was good until then.
func (k keyring) spend(ctx context.Context, secret string) (good bool, err error) {
	err = k.values.Update(ctx, k.key(secret), func(until string) (string, error) {
		good = lasts(until)
		return "", nil
	})
	return good && err == nil, err
}

func (k keyring) key(secret string) string {
	hash := sha256.Sum256([]byte(secret))
	return k.prefix + hex.EncodeToString(hash[:])
}

func lasts(until string) bool {
	end, err := time.Parse(time.RFC3339, until)
	return err == nil && time.Now().Before(end)
}
