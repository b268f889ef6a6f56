package calc

import (
	"maps"
	"math"
	"math/big"
	"slices"
	"strings"
)

// function takes from least to most arguments. One that takes none is a constant.
type function struct {
	least, most int
	apply       func(*machine, []value) value
}

var functions = map[string]function{
	"pi":  constant(func(*machine) value { return pi() }),
	"tau": constant(func(m *machine) value { return m.mul(small(2), pi()) }),
	"e":   constant(func(m *machine) value { return m.exp(small(1)) }),

	"sqrt":  unary((*machine).sqrt),
	"cbrt":  unary(func(m *machine, x value) value { return m.root(x, small(3)) }),
	"root":  binary((*machine).root),
	"pow":   binary((*machine).pow),
	"hypot": binary(func(m *machine, x, y value) value { return m.sqrt(m.add(m.mul(x, x), m.mul(y, y))) }),
	"exp":   unary((*machine).exp),
	"ln":    unary((*machine).ln),
	"log":   optional((*machine).log, 10),
	"log10": unary(func(m *machine, x value) value { return m.log(x, small(10)) }),
	"log2":  unary(func(m *machine, x value) value { return m.log(x, small(2)) }),

	"sin":     unary((*machine).sin),
	"cos":     unary((*machine).cos),
	"tan":     unary(func(m *machine, x value) value { return m.div(m.sin(x), m.cos(x)) }),
	"asin":    unary((*machine).asin),
	"acos":    unary(func(m *machine, x value) value { return m.sub(m.div(pi(), small(2)), m.asin(x)) }),
	"atan":    unary((*machine).atan),
	"atan2":   binary((*machine).atan2),
	"sinh":    unary((*machine).sinh),
	"cosh":    unary((*machine).cosh),
	"tanh":    unary(func(m *machine, x value) value { return m.div(m.sinh(x), m.cosh(x)) }),
	"radians": unary((*machine).radians),
	"degrees": unary(func(m *machine, x value) value { return m.div(m.mul(x, small(180)), pi()) }),

	"abs":   unary(func(_ *machine, x value) value { return x.abs() }),
	"floor": unary(func(_ *machine, x value) value { return x.floor() }),
	"ceil":  unary(func(_ *machine, x value) value { return x.neg().floor().neg() }),
	"trunc": unary(func(_ *machine, x value) value { return signed(x.abs().floor(), x) }),
	"round": optional((*machine).round, 0),
	"mod":   binary((*machine).mod),

	"min":  folded(func(_ *machine, a, b value) value { return extreme(-1, a, b) }),
	"max":  folded(func(_ *machine, a, b value) value { return extreme(1, a, b) }),
	"sum":  folded((*machine).add),
	"mean": {1, math.MaxInt, (*machine).mean},
	"gcd":  folded((*machine).gcd),
	"lcm":  folded((*machine).lcm),

	"factorial": unary((*machine).factorial),
	"perm":      binary(func(m *machine, n, k value) value { return m.settle(whole(m.falling(count(n), count(k)))) }),
	"comb":      binary((*machine).comb),
}

func lookUp(name string) function {
	f, ok := functions[name]
	if !ok {
		refuse("%q is unknown; the known names are %s", name, strings.Join(slices.Sorted(maps.Keys(functions)), " "))
	}
	return f
}

func constant(f func(*machine) value) function {
	return function{0, 0, func(m *machine, _ []value) value { return f(m) }}
}

func unary(f func(*machine, value) value) function {
	return function{1, 1, func(m *machine, args []value) value { return f(m, args[0]) }}
}

func binary(f func(*machine, value, value) value) function {
	return function{2, 2, func(m *machine, args []value) value { return f(m, args[0], args[1]) }}
}

// optional is binary with a default for the second argument.
func optional(f func(*machine, value, value) value, second int64) function {
	return function{1, 2, func(m *machine, args []value) value { return f(m, args[0], append(args, small(second))[1]) }}
}

func folded(f func(*machine, value, value) value) function {
	return function{1, math.MaxInt, func(m *machine, args []value) value {
		result := args[0]
		for _, arg := range args[1:] {
			result = f(m, result, arg)
		}
		return result
	}}
}

func (m *machine) mean(args []value) value {
	return m.div(folded((*machine).add).apply(m, args), small(int64(len(args))))
}

func (m *machine) sinh(x value) value    { return m.div(m.sub(m.exp(x), m.exp(x.neg())), small(2)) }
func (m *machine) cosh(x value) value    { return m.div(m.add(m.exp(x), m.exp(x.neg())), small(2)) }
func (m *machine) radians(x value) value { return m.div(m.mul(x, pi()), small(180)) }

// round takes halves away from zero.
func (m *machine) round(x, places value) value {
	scale := m.powWhole(small(10), integer(places))
	return signed(m.div(m.add(m.mul(x.abs(), scale), exact(big.NewRat(1, 2))).floor(), scale), x)
}

// signed gives size the sign of x.
func signed(size, x value) value {
	if !size.is(0) && x.sign() < 0 {
		return size.neg()
	}
	return size
}

func (m *machine) gcd(a, b value) value {
	x, y := integer(a), integer(b)
	m.charge(x.BitLen() + y.BitLen())
	return whole(new(big.Int).GCD(nil, nil, x, y))
}

func (m *machine) lcm(a, b value) value {
	divisor := m.gcd(a, b)
	if divisor.is(0) {
		return divisor
	}
	return m.mul(m.div(a, divisor), b).abs()
}

func (m *machine) factorial(n value) value { return m.settle(whole(m.falling(count(n), count(n)))) }

func (m *machine) comb(from, chosen value) value {
	n, k := count(from), count(chosen)
	if k > n {
		return small(0)
	}
	k = min(k, n-k)
	return m.settle(whole(new(big.Int).Quo(m.falling(n, k), m.falling(k, k))))
}

// falling multiplies the k whole numbers from n downwards.
func (m *machine) falling(n, k int64) *big.Int {
	if k > n {
		return new(big.Int)
	}
	bits := float64(k) * math.Log2(float64(n)+1)
	if bits > 4*maxBits { // leaves room for what comb divides away
		refuseSize()
	}
	m.charge(int(bits))
	return new(big.Int).MulRange(n-k+1, n)
}

func integer(v value) *big.Int {
	if !v.isWhole() {
		refuse("gcd, lcm, factorials, comb, perm and the places of round need exact whole numbers")
	}
	return v.lo.Num()
}

func count(v value) int64 {
	n := integer(v)
	if n.Sign() < 0 {
		refuse("factorials, comb and perm need numbers that are not negative")
	}
	if n.BitLen() > 62 {
		refuseSize()
	}
	return n.Int64()
}
