//go:build unix

package pgsim

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
)

// nobody runs the server for root, as which PostgreSQL refuses to run.
const nobody = 65534

func unprivileged(cmd *exec.Cmd) {
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
}

func handOver(dir, file string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	return errors.Join(os.Chown(dir, nobody, nobody), os.Chown(file, nobody, nobody))
}
