//go:build unix

package extract

import (
	"io/fs"
	"os"
	"syscall"
)

// isPrivate tells whether a file is this user's alone.
func isPrivate(info fs.FileInfo) bool {
	owner, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(owner.Uid) == os.Geteuid() && info.Mode().Perm()&0o077 == 0
}
