package calc

import (
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const end rune = -1

var (
	plainNumber   = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)(e[+-]?\d+)?`)
	groupedNumber = regexp.MustCompile(`^[1-9]\d{0,2}(,\d{3})+\b(\.\d*)?(e[+-]?\d+)?`)
	identifier    = regexp.MustCompile(`^[a-z][a-z0-9]*`)
	superscript   = regexp.MustCompile(`^[⁺⁻]?[⁰¹²³⁴⁵⁶⁷⁸⁹]+`)
	percentage    = regexp.MustCompile(`^\s*[\d.,]+\s*%\s*$`)
	lowered       = strings.NewReplacer("⁺", "+", "⁻", "-", "⁰", "0", "¹", "1", "²", "2", "³", "3", "⁴", "4",
		"⁵", "5", "⁶", "6", "⁷", "7", "⁸", "8", "⁹", "9")
)

// parser evaluates as it reads. What people read in two ways, it refuses.
//
//	sum     = product {("+" | "-") product}
//	product = signed {["*" | "/" | "%"] signed}
//	signed  = ("+" | "-" | "√" | "∛") signed | postfix ["^" signed]
//	postfix = operand {"!" | "%" | "°" | superscript}
//	operand = number | "(" sum ")" | name ["(" sum {"," sum} ")"]
type parser struct {
	machine
	rest  string
	depth int
	list  *list  // the innermost brackets, if commas part arguments there
	note  string // follows the result
}

// list records how the commas between a function's arguments are written.
type list struct{ spaced, likeThousands bool }

func (p *parser) sum() value {
	v, percent := p.term()
	for {
		add := p.add
		if p.take("-") {
			add = p.sub
		} else if !p.take("+") {
			return v
		}
		next, nextPercent := p.term()
		if nextPercent && !percent && !v.is(1) {
			refuse("adding or subtracting a percentage is ambiguous: write 200*(1+10%%) or 200+0.1")
		}
		v, percent = add(v, next), nextPercent
	}
}

// term reads a product, and tells whether it is just a percentage.
func (p *parser) term() (value, bool) {
	from := p.rest
	v := p.product()
	return v, percentage.MatchString(from[:len(from)-len(p.rest)])
}

func (p *parser) product() value {
	v, divided := p.signed(), false
	for {
		switch {
		case p.take("*"):
			v, divided = p.mul(v, p.signed()), false
		case p.take("/"):
			v, divided = p.div(v, p.signed()), true
		case p.take("%"):
			v, divided = p.mod(v, p.signed()), true
		case !opensFactor(p.peek()):
			return v
		case divided:
			refuse("a product without * after a division is ambiguous: write 1/(2*pi) or 1/2*pi")
		default:
			v = p.mul(v, p.signed())
		}
	}
}

// opensFactor tells whether r starts something that may be multiplied without a sign, as in 2π.
func opensFactor(r rune) bool { return 'a' <= r && r <= 'z' || strings.ContainsRune("(√∛", r) }

func (p *parser) signed() value {
	if p.depth++; p.depth > maxDepth {
		refuse("the expression is nested more than %d deep", maxDepth)
	}
	defer func() { p.depth-- }()
	switch {
	case p.take("+"):
		return p.signed()
	case p.take("-"):
		return p.signed().neg()
	case p.take("√"):
		return p.sqrt(p.signed())
	case p.take("∛"):
		return p.root(p.signed(), small(3))
	}
	v := p.postfix()
	if p.take("^") {
		return p.pow(v, p.signed())
	}
	return v
}

func (p *parser) postfix() value {
	v := p.operand()
	for {
		switch {
		case p.take("!!"):
			refuse("!! is ambiguous: write (n!)! or the product itself")
		case p.take("!"):
			v = p.factorial(v)
		case p.take("°"):
			v = p.radians(v)
		case p.takePercent():
			v = p.div(v, small(100))
		default:
			exponent := p.match(superscript)
			if exponent == "" {
				return v
			}
			v = p.pow(v, p.number(lowered.Replace(exponent)))
		}
	}
}

// takePercent takes a % that has no operand after it. Any other is a remainder.
func (p *parser) takePercent() bool {
	ahead := parser{rest: p.rest}
	if !ahead.take("%") {
		return false
	}
	next := ahead.peek()
	if opensFactor(next) || unicode.IsDigit(next) || next == '.' {
		return false
	}
	if next == '-' && !strings.HasPrefix(ahead.rest, "- ") {
		refuse("%% before a minus sign is ambiguous: write mod(7, -3) or 7/100 - 3")
	}
	p.rest = ahead.rest
	return true
}

func (p *parser) operand() value {
	if p.take("(") {
		return p.bracketed(nil)[0]
	}
	if name := p.match(identifier); name != "" {
		return p.call(name)
	}
	if groupedNumber.MatchString(p.rest) {
		if p.list == nil {
			return p.number(strings.ReplaceAll(p.match(groupedNumber), ",", ""))
		}
		p.list.likeThousands = true
	}
	digits := p.match(plainNumber)
	if digits == "" {
		p.unexpected()
	}
	if l := p.list; l != nil && l.likeThousands && len(digits) > 1 && digits[0] == '0' && digits[1] != '.' {
		refuseCommas()
	}
	return p.number(digits)
}

func (p *parser) number(text string) value {
	if _, exponent, found := strings.Cut(text, "e"); found {
		if n, err := strconv.Atoi(exponent); err != nil || n > maxDigits || n < -maxDigits {
			refuseSize()
		}
	}
	r, _ := new(big.Rat).SetString(text) // the patterns admit only decimal numbers
	return p.settle(exact(r))
}

func (p *parser) call(name string) value {
	f := lookUp(name)
	if f.most == 0 {
		return f.apply(&p.machine, nil)
	}
	if !p.take("(") {
		refuse("%s needs its arguments in brackets", name)
	}
	var commas *list
	if f.most > 1 {
		commas = new(list)
	}
	args := p.bracketed(commas)
	if len(args) < f.least || len(args) > f.most {
		refuse("%s cannot take %d argument(s)", name, len(args))
	}
	if name == "log" && len(args) == 1 {
		p.note = " (log is to base 10; ln is natural)"
	}
	return f.apply(&p.machine, args)
}

// bracketed reads up to a closing bracket: one value, or with a list any number.
func (p *parser) bracketed(commas *list) []value {
	outer := p.list
	p.list = commas
	values := []value{p.sum()}
	for commas != nil && p.take(",") {
		commas.spaced = commas.spaced || strings.HasPrefix(p.rest, " ")
		values = append(values, p.sum())
	}
	if commas != nil && commas.spaced && commas.likeThousands {
		refuseCommas()
	}
	if !p.take(")") {
		p.unexpected()
	}
	p.list = outer
	return values
}

func refuseCommas() { refuse("the commas are ambiguous: leave out thousands separators") }

func (p *parser) peek() rune {
	p.rest = strings.TrimLeftFunc(p.rest, unicode.IsSpace)
	if p.rest == "" {
		return end
	}
	r, _ := utf8.DecodeRuneInString(p.rest)
	return r
}

func (p *parser) take(sign string) (found bool) {
	p.peek()
	p.rest, found = strings.CutPrefix(p.rest, sign)
	return found
}

func (p *parser) match(pattern *regexp.Regexp) string {
	p.peek()
	text := pattern.FindString(p.rest)
	p.rest = p.rest[len(text):]
	return text
}

func (p *parser) unexpected() {
	if p.peek() == end {
		refuse("the expression ends too soon: a number or a closing bracket is missing")
	}
	refuse("unexpected %.12q: use only numbers, + - * / ^ %% !, round brackets and functions", p.rest)
}
