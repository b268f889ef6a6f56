//go:build !unix

package extract

import "io/fs"

// isPrivate cannot tell here whether a file is this user's alone.
func isPrivate(fs.FileInfo) bool { return false }
