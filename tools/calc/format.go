package calc

import (
	"fmt"
	"math"
	"math/big"
	"strings"
)

const (
	significant = 20  // digits of a rounded result
	long        = 100 // digits past which decimals are rounded, and a number's length is stated
)

func format(v value) string {
	if v.isExact() {
		if places, ends := v.lo.FloatPrec(); ends && places <= long {
			text := v.lo.FloatString(places)
			if digits := len(strings.TrimPrefix(text, "-")); places == 0 && digits > long {
				return fmt.Sprintf("(%d digits) %s", digits, text) // in front, where no cut can take it
			}
			return text
		}
	}
	exponent := decimalExponent(v.abs().hi)
	scale := tenTo(-exponent)
	mantissa := v.each(func(r *big.Rat) *big.Rat { return new(big.Rat).Mul(r, scale) })
	for digits := significant; digits > 0; digits-- {
		if text := mantissa.lo.FloatString(digits - 1); text == mantissa.hi.FloatString(digits-1) {
			rounded, _ := new(big.Rat).SetString(text)
			if v.isExact() && rounded.Cmp(mantissa.lo) == 0 {
				return notation(rounded, exponent, digits)
			}
			return fmt.Sprintf("≈ %s (rounded to %d significant digits%s)", notation(rounded, exponent, digits), digits, fraction(v))
		}
	}
	if exponent >= -significant {
		refuse("rounding leaves no digit of the result certain: simplify the expression")
	}
	return fmt.Sprintf("≈ 0 (rounded; nearer to zero than 1e%d)", exponent+1)
}

// fraction gives an exact value's other form, if that is short enough to be of use.
func fraction(v value) string {
	if !v.isExact() || v.lo.Num().BitLen()+v.lo.Denom().BitLen() > 256 {
		return ""
	}
	return "; exactly " + v.lo.String()
}

// notation writes mantissa × 10^exponent, plainly unless that takes zeros which are not known digits.
func notation(mantissa *big.Rat, exponent, digits int) string {
	if new(big.Rat).Abs(mantissa).Cmp(tenTo(1)) == 0 { // 9.99… was rounded up
		mantissa, exponent = big.NewRat(int64(mantissa.Sign()), 1), exponent+1
	}
	suffix := fmt.Sprintf("e%d", exponent)
	if -7 < exponent && exponent < digits {
		mantissa, suffix = new(big.Rat).Mul(mantissa, tenTo(exponent)), ""
	}
	places, _ := mantissa.FloatPrec()
	return mantissa.FloatString(places) + suffix
}

// decimalExponent is the floor of the logarithm of a positive r.
func decimalExponent(r *big.Rat) int {
	exponent := int(float64(magnitude(r))*math.Log10(2)) + 1
	for r.Cmp(tenTo(exponent)) < 0 {
		exponent--
	}
	return exponent
}

func tenTo(n int) *big.Rat {
	power := whole(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(n, -n))), nil)).lo
	if n < 0 {
		return power.Inv(power)
	}
	return power
}
