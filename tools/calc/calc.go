// Package calc evaluates arithmetic, and shows no digit that it cannot vouch for.
//
// A number is kept as an exact fraction for as long as it can be. From then on it is an interval
// that holds the true value, and only the digits on which both ends agree are shown.
package calc

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/width"
)

const (
	maxLength = 4000       // characters
	maxDepth  = 100        // brackets, signs and powers within one another
	maxDigits = 10_000     // on either side of the point
	maxBits   = 33_220     // maxDigits in binary
	maxWork   = 30_000_000 // in machine words squared, which is how fractions' cost grows
)

// signs maps typographic signs to plain ones. NFKC would not do: it turns 2² into 22.
var signs = strings.NewReplacer("**", "^", "×", "*", "·", "*", "⋅", "*", "∗", "*", "✕", "*",
	"÷", "/", "∕", "/", "−", "-", "–", "-", "π", " pi ")

// Evaluate returns the value of an expression. A rounded value starts with ≈ and says how it was
// rounded. An error says what to change.
func Evaluate(expression string) (result string, err error) {
	defer func() {
		switch p := recover().(type) {
		case nil:
		case refusal:
			err = p
		default:
			panic(p)
		}
	}()
	if utf8.RuneCountInString(expression) > maxLength {
		refuse("the expression is longer than %d characters", maxLength)
	}
	text := signs.Replace(strings.ToLower(width.Fold.String(expression)))
	p := parser{rest: strings.TrimRight(text, "=? \t\r\n")}
	v := p.sum()
	if p.peek() != end {
		p.unexpected()
	}
	return format(v) + p.note, nil
}

// refusal unwinds an evaluation as far as Evaluate, so that formulas can be written as formulas.
type refusal string

func (r refusal) Error() string { return string(r) }

func refuse(format string, args ...any) { panic(refusal(fmt.Sprintf(format, args...))) }

func refuseSize() {
	refuse("a number is too large or too small: it would need more than %d digits", maxDigits)
}

func refuseDoubt() {
	refuse("a rounded value is too close to zero, a whole number or a function's limit to go on safely: simplify the expression")
}
