//go:build !linux

package bolt

func (*Store) readAhead() (done func()) { return func() {} }
