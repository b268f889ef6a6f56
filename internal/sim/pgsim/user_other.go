//go:build !unix

package pgsim

import "os/exec"

func unprivileged(*exec.Cmd) {}

func handOver(_, _ string) error { return nil }
