//go:build unix

package bolt

import (
	"os"
	"syscall"
)

// inherit gives a file the owner and mode of another, so that a compaction by root does not shut out the bot.
func inherit(file *os.File, from string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	if owner, ok := info.Sys().(*syscall.Stat_t); ok && os.Geteuid() == 0 {
		if err := file.Chown(int(owner.Uid), int(owner.Gid)); err != nil {
			return err
		}
	}
	return file.Chmod(info.Mode())
}
