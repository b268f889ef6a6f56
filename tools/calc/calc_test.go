package calc

import (
	"flag"
	"fmt"
	"math"
	"math/big"
	"os"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil { // the command line may still name another
		panic(err)
	}
	os.Exit(m.Run())
}

var exactCases = map[string]string{
	"0.1+0.2": "0.3", "1234*5678": "7006652", "1-2-3": "-4", "2+3*4": "14", "1/8": "0.125", "1/3*3": "1", "-0": "0",
	"2^200": "1606938044258990275541962092341162602522202993782792835301376", "9007199254740993+0": "9007199254740993",
	"2**3**2": "512", "-2^2": "-4", "(-2)^2": "4", "2^-2": "0.25", "0^0": "1", "(-1)^(10^100+1)": "-1", "2*-3": "-6",
	"sqrt(144)": "12", "√0.25": "0.5", "∛-27": "-3", "8^(2/3)": "4", "(-8)^(2/3)": "4", "root(2^70, 7)": "1024",
	"sqrt((10^40+1)^2)-10^40": "1", "sqrt(0)": "0", "hypot(3, 4)": "5", "2√9": "6", "2(3+4)": "14", "(1+1)(2+2)": "8",
	"10%3": "1", "-7 % 3": "2", "5.5 % 2": "1.5", "mod(7, -3)": "-2", "15%": "0.15", "200*15%": "30",
	"100*(1+5%)^2": "110.25", "5% + 3%": "0.08", "200 + 200*10%": "220", "50% - 1": "-0.5",
	"20!": "2432902008176640000", "0!": "1", "-3!": "-6", "2^3!": "64", "comb(52, 5)": "2598960", "perm(5, 2)": "20", "comb(2, 3)": "0",
	"1.5e3": "1500", "1E-3": "0.001", ".5+5.": "5.5", "010": "10", "1e-200": "1e-200", "1e200": "(201 digits) 1" + strings.Repeat("0", 200),
	"（１２＋３）×４÷２－１．５＝": "28.5", "２＊＊３": "8", "5 − 7": "-2", "2²": "4", "2¹⁰": "1024", "10⁻²": "0.01", "-3²": "-9",
	"1,234,567.5*2": "2469135", "sqrt(1,000,000)": "1000", "max(100,200)": "200", "max((1,000), 2)": "1000", "min(3，1，2)": "1",
	"round(2.5)": "3", "round(-2.5)": "-3", "round(2.675, 2)": "2.68", "round(1250, -2)": "1300", "round(sin(pi))": "0",
	"round(pi, 40)": "3.1415926535897932384626433832795028841972", "floor(-1.5)": "-2", "ceil(e)": "3", "trunc(-1.5)": "-1",
	"abs(-3)": "3", "gcd(12, -18)": "6", "lcm(4, 6, 10)": "60", "lcm(0, 0)": "0", "sum(1, 2, 3)": "6", "mean(1, 2)": "1.5",
	"log2(1024)": "10", "log10(0.001)": "-3", "log(81, 3)": "4", "log(1000)": "3 (log is to base 10; ln is natural)",
	"ln(1)": "0", "exp(0)": "1", "sin(0)": "0", "COS(0)": "1", "0*pi": "0",
}

func TestExactResults(t *testing.T) {
	for expression, want := range exactCases {
		if got, err := Evaluate(expression); got != want {
			t.Errorf("%s = %q, %v; want %q", expression, got, err, want)
		}
	}
}

func TestRoundedResultsSaySo(t *testing.T) {
	for expression, want := range map[string]string{
		"2/3":                  "0.66666666666666666667 (rounded to 20 significant digits; exactly 2/3)",
		"√2":                   "1.4142135623730950488 (rounded to 20",
		"2π":                   "6.2831853071795864769 (",
		"e":                    "2.7182818284590452354 (",
		"ln(10)":               "2.302585092994045684 (",
		"sin(1)":               "0.84147098480789650665 (",
		"sin(10^22)":           "-0.85220084976718880177 (",
		"exp(pi*sqrt(163))":    "262537412640768744 (",
		"exp(1000)":            "1.9700711140170469939e434 (",
		"sin(30°)":             "0.5 (",
		"degrees(atan2(1,-1))": "135 (",
		"sqrt(2)^2":            "2 (",
		"1-10^-150":            "1 (",
		"(1+1e-30)^1e30":       "2.7182818284590452354 (",
		"(1e90+pi)-1e90":       "3.1415926535897932385 (",
		"(1e115+pi)-1e115":     "3.14159 (rounded to 6 ",
		"sqrt(1e40+1)-1e20":    "5e-21 (",
		"sin(1e-200)":          "1e-200 (",
		"sin(pi)":              "0 (rounded; nearer to zero than",
		"ln(1+1e-500)":         "0 (rounded; nearer to zero than",
	} {
		if got, err := Evaluate(expression); !strings.HasPrefix(got, "≈ "+want) {
			t.Errorf("%s = %q, %v; want ≈ %s…", expression, got, err, want)
		}
	}
}

var refusals = map[string][]string{
	"too large": {"9**9**9**9", "10^10001", "1e999999999999999999999", "1e-99999", "0.5^1e9", "99999999999!", "4000!", "(10!)!",
		"exp(1e9)", "2^1e9000", "pi^1e9", "round(1, 1e9)", "comb(1e15, 1e14)", "sin(1e500)", "10^9999*10^9999"},
	"too much work": {strings.Repeat("3^9999/7^9999*0+", 200) + "1", strings.Repeat("3000!*0+", 400) + "1", strings.Repeat("sin(1)+", 500) + "1"},
	"nested":        {strings.Repeat("(", 1000), strings.Repeat("-", 1000) + "1", strings.Repeat("1^", 1000) + "1"},
	"longer than":   {strings.Repeat("1+", maxLength) + "1"},
	"by zero":       {"1/0", "1%0", "0^-1", "0^-0.5", "root(2, 0)", "log(2, 1)", "atan2(0, 0)"},
	"not a real":    {"sqrt(-1)", "(-8)^0.5", "(-2)^pi"},
	"need":          {"ln(0)", "asin(2)", "2.5!", "(-1)!", "gcd(1.5, 3)", "sin 1"},
	"too close":     {"tan(pi/2)", "floor(sqrt(2)^2)", "1/sin(pi)", "1e200*pi % 1"},
	"no digit":      {"(1e200+pi)-1e200"},
	"ambiguous":     {"1/2π", "6/2(1+2)", "200+10%", "7%-3", "5!!", "max(1,000,2)", "max(1,234, 5)"},
	"unexpected":    {"1 2", "1,5", "1,2345", "0,123", "1.2.3", "1+)", "2½", "1;2", "__import__('os')", "\xff", "1=2", "5 // 2"},
	"too soon":      {"", "1+", "(1"},
	"unknown":       {"x+1", "0x10", "exit(1)"},
	"cannot take":   {"pow(1)", "round(1, 2, 3)"},
}

func TestRefusalsSayWhy(t *testing.T) {
	for want, expressions := range refusals {
		for _, expression := range expressions {
			if got, err := Evaluate(expression); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%.40s = %.40q, %v; want an error with %q", expression, got, err, want)
			}
		}
	}
}

// arithmetic draws an expression together with its value.
func arithmetic(t *rapid.T, depth int) (string, *big.Rat) {
	if depth == 0 || rapid.IntRange(0, 3).Draw(t, "leaf") == 0 {
		r := big.NewRat(rapid.Int64().Draw(t, "thousandths"), 1000)
		return r.FloatString(3), r
	}
	left, x := arithmetic(t, depth-1)
	right, y := arithmetic(t, depth-1)
	op := rapid.IntRange(0, 3).Draw(t, "operator")
	if op == 3 && y.Sign() == 0 {
		return left, x
	}
	apply := []func(z, x, y *big.Rat) *big.Rat{(*big.Rat).Add, (*big.Rat).Sub, (*big.Rat).Mul, (*big.Rat).Quo}[op]
	return fmt.Sprintf("(%s %c %s)", left, "+-*/"[op], right), apply(new(big.Rat), x, y)
}

// checkDigits fails unless expression gives want, exactly or to the accuracy that the result claims.
func checkDigits(t *rapid.T, expression string, want *big.Rat) {
	got, err := Evaluate(expression)
	if err != nil {
		t.Fatalf("%s: %v", expression, err)
	}
	var number, bound string
	var digits int
	shown, allowed := new(big.Rat), new(big.Rat)
	if _, err := fmt.Sscanf(got, "≈ %s (rounded to %d", &number, &digits); err == nil {
		shown.SetString(number)
		allowed.Mul(big.NewRat(5, 1), tenTo(decimalExponent(new(big.Rat).Abs(shown))-digits))
	} else if _, err := fmt.Sscanf(got, "≈ 0 (rounded; nearer to zero than %s", &bound); err == nil {
		allowed.SetString(strings.TrimSuffix(bound, ")"))
	} else {
		shown.SetString(got[strings.LastIndex(got, " ")+1:])
	}
	if off := shown.Sub(shown, want); off.Abs(off).Cmp(allowed) > 0 {
		t.Fatalf("%s = %s; want %s", expression, got, want.FloatString(30))
	}
}

func TestEveryDigitShownIsRight(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		expression, want := arithmetic(t, 3)
		checkDigits(t, expression, want)
		// Each detour comes back to the same number, through values that cannot be exact.
		for _, detour := range []string{"#+pi-pi", "cbrt(#)^3", "#*(sin(7)^2+cos(7)^2)", "#*exp(ln(abs(#)+2))/(abs(#)+2)", "#*tan(atan(3))/3"} {
			checkDigits(t, strings.ReplaceAll(detour, "#", "("+expression+")"), want)
		}
	})
}

func TestFunctionsAgreeWithFloatingPoint(t *testing.T) {
	oracles := map[string]func(float64) float64{
		"sqrt": math.Sqrt, "cbrt": math.Cbrt, "exp": math.Exp, "ln": math.Log, "log2": math.Log2, "log10": math.Log10,
		"sin": math.Sin, "cos": math.Cos, "tan": math.Tan, "asin": math.Asin, "acos": math.Acos, "atan": math.Atan,
		"sinh": math.Sinh, "cosh": math.Cosh, "tanh": math.Tanh, "floor": math.Floor, "ceil": math.Ceil, "round": math.Round,
	}
	rapid.Check(t, func(t *rapid.T) {
		x := float64(rapid.IntRange(-6400, 6400).Draw(t, "x")) / 64
		for name, oracle := range oracles {
			want := oracle(x)
			got, err := Evaluate(fmt.Sprintf("%s(%v)", name, x))
			if undefined := math.IsNaN(want) || math.IsInf(want, 0); undefined != (err != nil) {
				t.Fatalf("%s(%v) = %q, %v; want %v", name, x, got, err, want)
			}
			number, _, _ := strings.Cut(strings.TrimPrefix(got, "≈ "), " ")
			if y, _ := strconv.ParseFloat(number, 64); err == nil && math.Abs(y-want) > 1e-12*math.Abs(want) {
				t.Fatalf("%s(%v) = %s; want %v", name, x, got, want)
			}
		}
	})
}

func FuzzEvaluate(f *testing.F) {
	for expression := range exactCases {
		f.Add(expression)
	}
	for _, expressions := range refusals {
		for _, expression := range expressions {
			f.Add(fmt.Sprintf("%.40s", expression))
		}
	}
	f.Fuzz(func(t *testing.T, expression string) {
		got, err := Evaluate(expression)
		if err != nil {
			return
		}
		if got == "" || !utf8.ValidString(got) || len(got) > maxDigits+2*long {
			t.Fatalf("%q = %.100q, of %d bytes", expression, got, len(got))
		}
		if !strings.Contains(got, " ") { // an exact result is an expression for itself
			if again, err := Evaluate(got); again != got && len(got) <= maxLength {
				t.Fatalf("%q = %q, which gives %q, %v", expression, got, again, err)
			}
		}
	})
}

func BenchmarkEvaluate(b *testing.B) {
	for name, expression := range map[string]string{
		"plain": "6*7", "series": "sin(1)+ln(2)", "tower": "9**9**9**9",
		"fractions": refusals["too much work"][0], "factorials": refusals["too much work"][1], "sines": refusals["too much work"][2],
		"roots": strings.Repeat("root(7^9999+1,100)+", 200) + "1", "tiny": strings.Repeat("pi/1e9000+", 390) + "1",
		"powers": strings.Repeat("1^1e9999+", 400) + "1", "maxima": "max(" + strings.Repeat("1/3^9999,1,", 300) + "1)",
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, _ = Evaluate(expression)
			}
		})
	}
}
