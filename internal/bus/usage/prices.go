package usage

import (
	"fmt"
	"strings"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// A priceList is the prices that the user has set.
type priceList []*coordv1.ModelPrice

// find returns a model's own price, else the one for the longest start of its name, else nil.
func (l priceList) find(model string) *coordv1.ModelPrice {
	model = strings.ToLower(model)
	var best *coordv1.ModelPrice
	for _, price := range l {
		name := strings.ToLower(price.GetModel())
		if name == model {
			return price
		}
		start, isPattern := strings.CutSuffix(name, "*")
		if isPattern && strings.HasPrefix(model, start) && len(price.GetModel()) > len(best.GetModel()) {
			best = price
		}
	}
	return best
}

// costOf returns what a share has cost in dollars: at the user's price, else by its editors' figures.
func (l priceList) costOf(s share) (cost float64, known bool) {
	if price := l.find(s.model); price != nil {
		if cost, missing := costAt(price, s.Counts); len(missing) == 0 {
			return cost, true
		}
	}
	return float64(s.Nanodollars) / 1e9, s.uncosted == 0
}

// costAt returns the cost of some counts, and the kinds among them that the price leaves out.
func costAt(price *coordv1.ModelPrice, c Counts) (cost float64, missing []string) {
	add := func(kind string, tokens int64, perMillion *float64) {
		if perMillion != nil {
			cost += float64(tokens) * *perMillion / 1e6
		} else if tokens > 0 {
			missing = append(missing, kind)
		}
	}
	add("input", c.Input, price.Input)
	add("output", c.Output, price.Output)
	add("cache_read", c.CacheRead, price.CacheRead)
	add("cache_write", c.CacheWrite, price.CacheWrite)
	return cost, missing
}

// warnings names the models that keep a row from having a cost. Someone who has set no price
// expects none, and is not warned.
func (l priceList) warnings(shares []share) []string {
	if len(l) == 0 {
		return nil
	}
	var unpriced []string
	for _, s := range shares {
		if _, known := l.costOf(s); known {
			continue
		}
		price := l.find(s.model)
		if price == nil {
			unpriced = append(unpriced, s.model)
			continue
		}
		_, missing := costAt(price, s.Counts)
		for _, kind := range missing {
			unpriced = append(unpriced, kind+" of "+s.model)
		}
	}
	if unpriced == nil {
		return nil
	}
	return []string{fmt.Sprintf("some costs are not known; under [prices] in .coord.toml, add %s", listOf(unpriced))}
}
