package tools

// Mirror replaces all the registry's tools with those that another has now, each passed through
// change, which must keep its name and schema. The model is offered just what it would be there.
func (r *Registry) Mirror(other *Registry, change func(Tool) Tool) {
	next := &catalog{named: map[string]*entry{}}
	for _, e := range other.catalog.Load().ordered {
		copied := &entry{change(e.Tool), e.schema, e.source}
		next.ordered, next.named[e.Name] = append(next.ordered, copied), copied
	}
	r.setting.Lock()
	defer r.setting.Unlock()
	r.catalog.Store(next)
}
