package memory

import "time"

// Dump visits all that a store holds, for moving to another: the threads, each followed by its files,
// then the names, the meters and the values, each in the order of their keys.
// Leases, holds and places in the Line are left out, as after a crash.
type Dump func(visit func(Item) error) error

// Item is one record of a Dump. Key is its thread's or its own, and one other field is set.
// Its own times are in UTC and whole microseconds, which every store can keep.
type Item struct {
	Key    string
	Thread *Archive
	File   *File
	Name   time.Time // when the name of an input was stored
	Meter  *Meter
	Value  string
}

// Archive is a thread in a Dump. Its Intake.Waiting is left out, since that follows from its Inputs.
type Archive struct {
	Record
	Active     time.Time // its last input
	Unfinished bool
}
