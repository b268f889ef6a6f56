package memory

import "time"

// Charge is an amount spent on a named meter.
type Charge struct {
	Meter  string
	Amount int
	// At is when it was spent. If the meter's period is over by then, a new one runs to Until.
	At, Until time.Time
}

// Hold sets a charge aside before its exact amount is known. It is granted while what is charged
// and what other leases hold is below Limit, so a limit is overshot by one charge at most,
// however many run at once.
type Hold struct {
	Charge
	Limit int
}

// Refusal is a hold that was not granted.
type Refusal struct {
	Meter string
	// Spent is set if charges alone fill the meter. Otherwise room may return when holds end.
	Spent bool
	Until time.Time // when the meter starts again
}

// Meter is the sum of the charges in one period. A store keeps one for each name.
type Meter struct {
	Used  int       `json:"used"`
	Until time.Time `json:"until"`
}

// Add returns the meter after a charge.
func (m Meter) Add(c Charge) Meter {
	m = m.during(c)
	m.Used += c.Amount
	return m
}

// Check returns why a hold cannot be granted beside what others hold, or nil if it can.
func (m Meter) Check(h Hold, held int) *Refusal {
	if m = m.during(h.Charge); m.Used+held < h.Limit {
		return nil
	}
	return &Refusal{Meter: h.Meter, Spent: m.Used >= h.Limit, Until: m.Until}
}

func (m Meter) during(c Charge) Meter {
	if c.At.Before(m.Until) {
		return m
	}
	return Meter{Until: c.Until}
}
