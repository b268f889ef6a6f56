package calc

import (
	"math/big"
	"slices"
)

// precision is how many bits each end of an interval keeps: about 120 digits.
const precision = 400

// value is a number known to lie between lo and hi. Neither is ever changed.
type value struct{ lo, hi *big.Rat }

func exact(r *big.Rat) value     { return value{r, r} }
func whole(n *big.Int) value     { return exact(new(big.Rat).SetInt(n)) }
func small(n int64) value        { return exact(big.NewRat(n, 1)) }
func (v value) isExact() bool    { return v.lo == v.hi }
func (v value) isWhole() bool    { return v.isExact() && v.lo.IsInt() }
func (v value) is(n int64) bool  { return v.isWhole() && v.lo.Num().Cmp(big.NewInt(n)) == 0 }
func (v value) neg() value       { return v.each(func(r *big.Rat) *big.Rat { return new(big.Rat).Neg(r) }) }
func (v value) ends() []*big.Rat { return slices.Compact([]*big.Rat{v.lo, v.hi}) }

// span returns the narrowest value that holds all the points.
func span(points ...*big.Rat) value {
	if len(points) == 1 {
		return exact(points[0])
	}
	lo, hi := slices.MinFunc(points, (*big.Rat).Cmp), slices.MaxFunc(points, (*big.Rat).Cmp)
	return value{lo, hi} // of equal points both are the first, so that the value is exact
}

// each applies a function that only rises, or only falls, across v.
func (v value) each(f func(*big.Rat) *big.Rat) value {
	if v.isExact() {
		return exact(f(v.lo))
	}
	return span(f(v.lo), f(v.hi))
}

func (v value) sign() int {
	if v.lo.Sign() != v.hi.Sign() {
		refuseDoubt()
	}
	return v.lo.Sign()
}

func (v value) abs() value { return extreme(1, extreme(1, v, v.neg()), small(0)) }

// extreme returns the greater of a and b for a direction of 1, and the lesser for -1.
func extreme(direction int, a, b value) value {
	pick := func(x, y *big.Rat) *big.Rat {
		if x.Cmp(y) == direction {
			return x
		}
		return y
	}
	return span(pick(a.lo, b.lo), pick(a.hi, b.hi))
}

func floorOf(r *big.Rat) *big.Int { return new(big.Int).Div(r.Num(), r.Denom()) }

func (v value) floor() value {
	n := floorOf(v.lo)
	if !v.isExact() && n.Cmp(floorOf(v.hi)) != 0 {
		refuseDoubt()
	}
	return whole(n)
}

// magnitude is the binary logarithm of r's size, give or take one.
func magnitude(r *big.Rat) int { return r.Num().BitLen() - r.Denom().BitLen() }

func toFloat(r *big.Rat, mode big.RoundingMode) *big.Float {
	return new(big.Float).SetPrec(precision).SetMode(mode).SetRat(r)
}

func toRat(f *big.Float) *big.Rat {
	r, _ := f.Rat(nil)
	return r
}

// machine does arithmetic within the limits on size and work.
type machine struct{ work int }

func (m *machine) charge(bits int) {
	words := bits/64 + 16
	if m.work += words * words; m.work > maxWork {
		refuse("the expression takes too much work: split it up or use smaller numbers")
	}
}

// settle pays for a new value, and widens it to one that is cheap to go on with if it is not
// exact or has grown too long.
func (m *machine) settle(v value) value {
	for _, r := range v.ends() {
		if size := magnitude(r); size >= maxBits || size < -maxBits {
			refuseSize()
		}
		m.charge(r.Num().BitLen() + r.Denom().BitLen())
	}
	if v.isExact() && max(v.lo.Num().BitLen(), v.lo.Denom().BitLen()) <= maxBits {
		return v
	}
	return span(toRat(toFloat(v.lo, big.ToNegativeInf)), toRat(toFloat(v.hi, big.ToPositiveInf)))
}

// combine applies an operation whose extremes lie at the ends of its operands.
func (m *machine) combine(op func(z, x, y *big.Rat) *big.Rat, a, b value) value {
	var corners []*big.Rat
	for _, x := range a.ends() {
		for _, y := range b.ends() {
			corners = append(corners, op(new(big.Rat), x, y))
		}
	}
	return m.settle(span(corners...))
}

func (m *machine) add(a, b value) value { return m.combine((*big.Rat).Add, a, b) }
func (m *machine) sub(a, b value) value { return m.combine((*big.Rat).Sub, a, b) }
func (m *machine) mul(a, b value) value { return m.combine((*big.Rat).Mul, a, b) }

func (m *machine) div(a, b value) value {
	if b.sign() == 0 {
		refuse("division by zero")
	}
	return m.combine((*big.Rat).Quo, a, b)
}

// mod has the sign of b.
func (m *machine) mod(a, b value) value { return m.sub(a, m.mul(b, m.div(a, b).floor())) }
