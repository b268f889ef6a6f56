package bolt

import "bobbin/memory"

func (ls *leases) reserve(l memory.Lease, holds []memory.Hold) (*memory.Refusal, error) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	s := ls.holder(l)
	if s == nil {
		return nil, memory.ErrLeaseLost
	}
	for _, h := range holds {
		if refusal := ls.meters[h.Meter].Check(h, ls.held[h.Meter]-s.holds[h.Meter]); refusal != nil {
			return refusal, nil
		}
	}
	for _, h := range holds {
		ls.hold(s, h.Meter, h.Amount)
	}
	return nil, nil
}

// settle trades a lease's hold for the meter as committed, in one step so that nothing counts twice.
func (ls *leases) settle(l memory.Lease, name string, meter memory.Meter) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	ls.meters[name] = meter
	if s := ls.holder(l); s != nil {
		ls.hold(s, name, 0)
	}
}

func (ls *leases) forgetMeter(name string) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	delete(ls.meters, name)
}

// hold sets what a slot holds on a meter. It needs ls.mu held.
func (ls *leases) hold(s *slot, meter string, amount int) {
	if ls.held[meter] += amount - s.holds[meter]; ls.held[meter] == 0 {
		delete(ls.held, meter)
	}
	s.holds[meter] = amount
}
