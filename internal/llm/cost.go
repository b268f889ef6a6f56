package llm

import (
	"math"

	"bobbin/internal/config"
)

// MostCost returns what a usage costs at the dearest of the models, in the unit of Usage.Cost.
func MostCost(cfg config.Models, u Usage) int {
	most := cost(cfg.Model, u)
	for _, m := range cfg.Fallbacks {
		most = max(most, cost(m, u))
	}
	return most
}

// cost is rounded up, so that no request is free. A price per million tokens is millionths per token.
func cost(m config.Model, u Usage) int {
	const noise = 1e-6 // 100 × 0.07 is just over 7 in floating point
	exact := float64(u.Input-u.Cached)*m.InputPrice + float64(u.Cached)*m.CachedInputPrice + float64(u.Output)*m.OutputPrice
	return int(math.Ceil(exact - noise))
}
