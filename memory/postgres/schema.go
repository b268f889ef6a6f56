package postgres

import (
	"context"
	_ "embed"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
)

//go:embed schema.sql
var firstSchema string

var errFormat = errors.New("this version of Bobbin cannot read it")

// prepare brings the database's schema up to date. Nodes that start together take turns.
func prepare(ctx context.Context, tx pgx.Tx) error {
	steps := []string{firstSchema} // a release that changes the schema adds one
	var exists bool
	var version int
	if _, err := tx.Exec(ctx, `SET LOCAL lock_timeout = 0; SELECT pg_advisory_xact_lock(hashtextextended('bobbin schema', 0))`); err != nil {
		return err
	}
	if err := tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'bobbin')`).Scan(&exists); err != nil {
		return err
	}
	if !exists { // IF NOT EXISTS would need the right to create it even if it is there
		if _, err := tx.Exec(ctx, `CREATE SCHEMA bobbin`); err != nil {
			return err
		}
	}
	if _, err := tx.Exec(ctx, `CREATE TABLE IF NOT EXISTS bobbin.versions (version int PRIMARY KEY)`); err != nil {
		return err
	}
	if err := tx.QueryRow(ctx, `SELECT coalesce(max(version), 0) FROM bobbin.versions`).Scan(&version); err != nil {
		return err
	}
	if version > len(steps) {
		return fmt.Errorf("%w: its schema has version %d, not %d", errFormat, version, len(steps))
	}
	for ; version < len(steps); version++ {
		if _, err := tx.Exec(ctx, fmt.Sprintf("%s; INSERT INTO versions VALUES (%d)", steps[version], version+1)); err != nil {
			return err
		}
	}
	return nil
}
