package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
)

// release is set by the linker: see scripts/release.
var release string

type versionCommand struct{}

func (c versionCommand) Run(p process) error {
	c.print(p)
	return nil
}

func (versionCommand) print(p process) {
	built := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok {
		built = cmp.Or(info.Main.Version, built) // in a clone, Go derives it from the tags and the commit
	}
	fmt.Fprintf(p.stdout, "Bobbin %s %s/%s %s\n", cmp.Or(release, built), runtime.GOOS, runtime.GOARCH, runtime.Version())
}
