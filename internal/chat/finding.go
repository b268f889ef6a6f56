package chat

// Finding is one line of a check of the set-up.
type Finding struct {
	Subject string // what was checked, in a word or two
	Verdict Verdict
	Detail  string // what was found and, unless all is well, the fix
}

// Verdict is how a check came out.
type Verdict int

// The verdicts.
const (
	Sound  Verdict = iota
	Flawed         // the bot works, with something missing
	Broken         // the bot, or a configured part of it, does not work
)
