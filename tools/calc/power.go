package calc

import "math/big"

// maxExactRoot is the highest degree at which an exact root is looked for.
const maxExactRoot = 100

func (m *machine) pow(x, y value) value {
	if y.isWhole() {
		return m.powWhole(x, y.lo.Num())
	}
	switch x.sign() {
	case 0:
		if y.sign() < 0 {
			refuse("division by zero")
		}
		return x
	case -1:
		if !y.isExact() || y.lo.Denom().Bit(0) == 0 {
			refuse("this root or power of a negative number is not a real number")
		}
		return m.mul(m.powWhole(small(-1), y.lo.Num()), m.pow(x.neg(), y))
	}
	if x.isExact() && y.isExact() && y.lo.Denom().Cmp(big.NewInt(maxExactRoot)) <= 0 {
		degree := y.lo.Denom().Int64()
		if num, ok := m.wholeRoot(x.lo.Num(), degree); ok {
			if denom, ok := m.wholeRoot(x.lo.Denom(), degree); ok {
				return m.powWhole(m.div(whole(num), whole(denom)), y.lo.Num())
			}
		}
	}
	return m.exp(m.mul(y, m.ln(x)))
}

// powWhole squares its way up, so that a huge result is refused as soon as it passes the limit.
func (m *machine) powWhole(x value, n *big.Int) value {
	if n.Sign() < 0 {
		x, n = m.div(small(1), x), new(big.Int).Neg(n)
	}
	result := small(1)
	for i := n.BitLen() - 1; i >= 0; i-- {
		if result = m.mul(result, result); n.Bit(i) == 1 {
			result = m.mul(result, x)
		}
	}
	return result
}

// wholeRoot finds the root of a positive x by Newton's method, and tells whether it is exact.
func (m *machine) wholeRoot(x *big.Int, degree int64) (*big.Int, bool) {
	n, less := big.NewInt(degree), big.NewInt(degree-1)
	root := new(big.Int).Lsh(big.NewInt(1), uint(int64(x.BitLen())/degree+1))
	for {
		m.charge(x.BitLen() / 2)
		next, rest := new(big.Int).QuoRem(x, new(big.Int).Exp(root, less, nil), new(big.Int))
		if rest.Sign() == 0 && next.Cmp(root) == 0 {
			return root, true
		}
		next.Add(next, new(big.Int).Mul(root, less)).Quo(next, n)
		if next.Cmp(root) >= 0 {
			return nil, false
		}
		root = next
	}
}

func (m *machine) root(x, degree value) value { return m.pow(x, m.div(small(1), degree)) }
func (m *machine) sqrt(x value) value         { return m.root(x, small(2)) }

func (m *machine) exp(x value) value {
	if x.is(0) {
		return small(1)
	}
	if x.abs().hi.Cmp(big.NewRat(maxBits, 1)) > 0 {
		refuseSize()
	}
	return m.rising(expFloat, x)
}

func (m *machine) ln(x value) value {
	if x.sign() <= 0 {
		refuse("a logarithm needs a number above zero")
	}
	return m.rising(lnFloat, x)
}

// log is exact for a whole power of the base, so that floor(log(1000)) can be decided.
func (m *machine) log(x, base value) value {
	y := m.div(m.ln(x), m.ln(base))
	n := floorOf(y.hi)
	if x.isExact() && base.isExact() && whole(n).lo.Cmp(y.lo) >= 0 {
		if power := m.powWhole(base, n); power.isExact() && power.lo.Cmp(x.lo) == 0 {
			return whole(n)
		}
	}
	return y
}
