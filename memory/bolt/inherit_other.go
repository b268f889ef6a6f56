//go:build !unix

package bolt

import "os"

// inherit has nothing to do where a file takes its rights from its folder.
func inherit(*os.File, string) error { return nil }
