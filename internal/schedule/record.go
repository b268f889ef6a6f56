package schedule

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"bobbin/memory"
)

const (
	// keyPrefix and a digest of their owner make the key of one person's jobs, so that the cap is
	// checked and kept in one update. A job's id begins with that digest, and so leads to its record.
	keyPrefix = "jobs/"

	maxSpent = 32
)

// record is what is stored for a person, or for the config.
type record struct {
	Jobs []Job `json:"jobs,omitempty"`
	// Spent has the ids of the latest reminders that fired or were cancelled, so that a call
	// which a crash repeats does not set one again.
	Spent []string `json:"spent,omitempty"`
}

func digest(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:8])
}

// newID derives an id from all that makes a job what it is. owner is a person's Who, or Operator.
func newID(owner string, traits ...string) string { return digest(owner) + "-" + digest(traits...) }

func ownerKey(owner string) string { return keyPrefix + digest(owner) }

func jobKey(id string) string {
	owner, _, _ := strings.Cut(id, "-")
	return keyPrefix + owner
}

// find returns the record's own copy of a job, or nil.
func (r *record) find(id string) *Job {
	if i := slices.IndexFunc(r.Jobs, func(j Job) bool { return j.ID == id }); i >= 0 {
		return &r.Jobs[i]
	}
	return nil
}

func (r *record) remove(job Job) {
	r.Jobs = slices.DeleteFunc(r.Jobs, func(j Job) bool { return j.ID == job.ID })
	if job.Cron == "" {
		r.Spent = append(r.Spent[max(0, len(r.Spent)+1-maxSpent):], job.ID)
	}
}

// All returns every job, the one that is due soonest first.
func All(ctx context.Context, values memory.Values) ([]Job, error) {
	stored, err := values.Scan(ctx, memory.Span{Prefix: keyPrefix})
	if err != nil {
		return nil, fmt.Errorf("reading jobs: %w", err)
	}
	var all []Job
	for _, v := range stored {
		r, err := memory.RecordOf[record](v.Text)
		if err != nil {
			return nil, fmt.Errorf("reading %s: %w", v.Key, err)
		}
		all = append(all, r.Jobs...)
	}
	slices.SortStableFunc(all, func(a, b Job) int { return a.Next.Compare(b.Next) })
	return all, nil
}

// Erase removes a person's jobs from every place. who is as chat.Thread.Who has it.
func Erase(ctx context.Context, values memory.Values, who string) (removed int, err error) {
	err = update(ctx, values, ownerKey(who), func(r *record) error {
		removed, *r = len(r.Jobs), record{}
		return nil
	})
	if err != nil {
		return 0, err
	}
	return removed, nil
}

func read(ctx context.Context, values memory.Values, key string) (record, error) {
	stored, err := values.Get(ctx, key)
	if err != nil {
		return record{}, err
	}
	return memory.RecordOf[record](stored)
}

// update changes a record atomically. change may be called more than once.
func update(ctx context.Context, values memory.Values, key string, change func(*record) error) error {
	if err := memory.UpdateRecord(ctx, values, key, change); err != nil {
		return fmt.Errorf("changing jobs: %w", err)
	}
	return nil
}
