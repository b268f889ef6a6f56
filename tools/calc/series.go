package calc

import (
	"math/big"
	"sync"
)

// The series are summed with guard bits to spare. They lose a few dozen at most, so that a margin
// of one part in 2^precision holds the true value.
const (
	working    = precision + 112
	seriesBits = 20_000 // a series costs about as much as an operation on numbers of this size
)

var (
	ln2 = sync.OnceValue(func() *big.Float { return scaled(oddSeries(quo(float(1), float(3)), 1), 1) })
	pi  = sync.OnceValue(func() value { return around(scaled(atanFloat(float(1)), 2), float(4)) })
)

func float(n int64) *big.Float              { return new(big.Float).SetPrec(working).SetInt64(n) }
func plus(x, y *big.Float) *big.Float       { return float(0).Add(x, y) }
func times(x, y *big.Float) *big.Float      { return float(0).Mul(x, y) }
func quo(x, y *big.Float) *big.Float        { return float(0).Quo(x, y) }
func scaled(x *big.Float, n int) *big.Float { return new(big.Float).SetMantExp(x, n) }

// around returns x with a margin in proportion to size.
func around(x, size *big.Float) value {
	margin := scaled(size, -precision)
	return span(toRat(float(0).Sub(x, margin)), toRat(plus(x, margin)))
}

// rising applies an increasing function whose error is small beside its result.
func (m *machine) rising(f func(*big.Float) *big.Float, x value) value {
	m.charge(seriesBits)
	lo, hi := f(toFloat(x.lo, big.ToNegativeInf)), f(toFloat(x.hi, big.ToPositiveInf))
	return m.settle(span(around(lo, lo).lo, around(hi, hi).hi))
}

// series adds up term and its successors, each the one before times ratio(n), until they vanish.
func series(term *big.Float, ratio func(n int64) *big.Float) *big.Float {
	sum, least := float(0), term.MantExp(nil)-working
	for n := int64(1); term.Sign() != 0 && term.MantExp(nil) > least; n++ {
		sum.Add(sum, term)
		term = times(term, ratio(n))
	}
	return sum
}

// oddSeries is atanh for a sign of 1 and atan for -1. It needs a small x.
func oddSeries(x *big.Float, sign int64) *big.Float {
	square := times(x, x)
	return series(x, func(n int64) *big.Float { return quo(times(square, float(sign*(2*n-1))), float(2*n+1)) })
}

func expFloat(x *big.Float) *big.Float {
	const halvings = 20
	x = scaled(x, -halvings)
	y := series(float(1), func(n int64) *big.Float { return quo(x, float(n)) })
	for range halvings {
		y = times(y, y)
	}
	return y
}

func lnFloat(x *big.Float) *big.Float {
	twos := times(x, big.NewFloat(1.5)).MantExp(nil) - 1 // leaves x between 2/3 and 4/3
	x = scaled(x, -twos)
	half := oddSeries(quo(plus(x, float(-1)), plus(x, float(1))), 1)
	return plus(scaled(half, 1), times(ln2(), float(int64(twos))))
}

func atanFloat(x *big.Float) *big.Float {
	const halvings = 4
	for range halvings {
		x = quo(x, plus(float(1), float(0).Sqrt(plus(float(1), times(x, x)))))
	}
	return scaled(oddSeries(x, -1), halvings)
}

func (m *machine) sin(x value) value {
	m.charge(seriesBits)
	turn := m.mul(small(2), pi())
	turns := floorOf(m.add(m.div(x, turn), exact(big.NewRat(1, 2))).lo)
	x = m.sub(x, m.mul(turn, whole(turns)))
	if magnitude(x.abs().hi) > 3 {
		refuse("the angle is too large to place within a turn")
	}
	at := toFloat(x.lo, big.ToNearestEven)
	square := times(at, at)
	y := series(at, func(n int64) *big.Float { return quo(square, float(-2*n*(2*n+1))) })
	// A sine changes no faster than its angle.
	drift := m.sub(x, exact(toRat(at))).abs()
	return m.add(around(y, at), span(drift.neg().lo, drift.hi))
}

func (m *machine) cos(x value) value {
	half := m.sin(m.div(x, small(2)))
	return m.sub(small(1), m.mul(small(2), m.mul(half, half)))
}

func (m *machine) atan(x value) value { return m.rising(atanFloat, x) }

func (m *machine) asin(x value) value {
	rest := m.sub(small(1), m.mul(x, x))
	if rest.sign() < 0 {
		refuse("asin and acos need a number from -1 to 1")
	}
	return m.mul(small(2), m.atan(m.div(x, m.add(small(1), m.sqrt(rest)))))
}

func (m *machine) atan2(y, x value) value {
	if x.sign() > 0 {
		return m.atan(m.div(y, x))
	}
	if y.sign() == 0 && !x.is(0) {
		return pi()
	}
	return m.sub(m.div(pi(), small(int64(2*y.sign()))), m.atan(m.div(x, y)))
}
