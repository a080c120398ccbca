package settings

// Prices and budgets count only in the main checkout, as the table [land] does.

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/pelletier/go-toml/v2"

	"github.com/agentcoord/coord/internal/text/confedit"
	"github.com/agentcoord/coord/internal/text/names"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// maxPrice is far more dollars than a million tokens cost.
const maxPrice = 1e6

// Budgets are in tokens. One that is 0 does not apply.
type Budgets struct {
	Task  int64
	Daily int64
}

// ReadBudgets returns the budgets of a repository's main checkout. A mistake in a file that sets
// none is no error, so that it does not stop a fleet that is at work.
func ReadBudgets(ctx context.Context, repository string) (Budgets, error) {
	source, text, err := readMainFile(ctx, repository)
	if err != nil || !mentionsBudget(text) {
		return Budgets{}, err
	}
	c, err := parse(text)
	if err != nil {
		return Budgets{}, errcode.Invalid.Errorf("%s: %w", source, err)
	}
	return Budgets{Task: c.MaxTaskTokens, Daily: c.MaxDailyTokens}, nil
}

// resemblesBudget reports whether a word is the name of a budget's setting, or a misspelling of it.
func resemblesBudget(word string) bool {
	const longestTry = 40 // The comparison takes long for a long word.
	return len(word) < longestTry && names.DidYouMean(word, []string{"max_task_tokens", "max_daily_tokens"}) != ""
}

// mentionsBudget reports whether a file, which need not be valid, seems to set a budget.
func mentionsBudget(text string) bool {
	words := strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && r != '_' && r != '-' })
	return strings.Contains(strings.ToLower(text), "_tokens") || slices.ContainsFunc(words, resemblesBudget)
}

// checkBudgetsArePlaced fails for a budget outside the table [fleet], where it would not count.
func checkBudgetsArePlaced(text string) error {
	var file map[string]any
	if confedit.CheckTOML(text) == nil {
		_ = toml.Unmarshal([]byte(text), &file) // What is not valid is for decode to word.
	}
	maps.DeleteFunc(file, func(table string, _ any) bool { return strings.EqualFold(table, "fleet") })
	if setting := findBudget(file); setting != "" {
		return fmt.Errorf("%.80s is no budget; set max_task_tokens or max_daily_tokens under [fleet]", setting)
	}
	return nil
}

// findBudget returns the dotted key of a value in a table, or below it, that resembles a budget, or "".
func findBudget(table map[string]any) string {
	for _, key := range slices.Sorted(maps.Keys(table)) {
		inner, isTable := table[key].(map[string]any)
		if !isTable && resemblesBudget(key) {
			return key
		}
		if found := findBudget(inner); found != "" {
			return key + "." + found
		}
	}
	return ""
}

// ReadPrices returns the table [prices] of a repository's main checkout.
func ReadPrices(ctx context.Context, repository string) ([]*coordv1.ModelPrice, error) {
	source, text, err := readMainFile(ctx, repository)
	if err != nil {
		return nil, err
	}
	prices, err := parsePrices(text)
	if err != nil {
		return nil, errcode.Invalid.Errorf(`%s: %w; a price is a table such as [prices."MODEL"], with those quotes, and input = 3.0`, source, err)
	}
	return prices, nil
}

// priceTable is the shape of one model's prices in the file.
type priceTable struct {
	Input      *float64
	Output     *float64
	CacheRead  *float64 `toml:"cache_read"`
	CacheWrite *float64 `toml:"cache_write"`
}

func parsePrices(text string) ([]*coordv1.ModelPrice, error) {
	var file struct{ Prices map[string]priceTable }
	known := []string{"input", "output", "cache_read", "cache_write"}
	if err := decode(text, &file, []string{"prices"}, known); err != nil {
		return nil, err
	}

	var prices []*coordv1.ModelPrice
	for _, model := range slices.Sorted(maps.Keys(file.Prices)) {
		table := file.Prices[model]
		if err := table.check(model); err != nil {
			return nil, fmt.Errorf("prices.%.60q: %w", model, err)
		}
		isSame := func(other *coordv1.ModelPrice) bool { return strings.EqualFold(other.GetModel(), model) }
		if slices.ContainsFunc(prices, isSame) {
			return nil, fmt.Errorf("the model %.60q has two prices that differ only in its case", model)
		}
		prices = append(prices, &coordv1.ModelPrice{
			Model:      model,
			Input:      table.Input,
			Output:     table.Output,
			CacheRead:  table.CacheRead,
			CacheWrite: table.CacheWrite,
		})
	}
	return prices, nil
}

func (t priceTable) check(model string) error {
	if strings.Contains(strings.TrimSuffix(model, "*"), "*") {
		return errors.New(`a "*" can only end a model's name`)
	}
	for _, price := range []*float64{t.Input, t.Output, t.CacheRead, t.CacheWrite} {
		if isValid := price == nil || (*price >= 0 && *price <= maxPrice); !isValid {
			return errors.New("give the dollars for a million tokens, from 0 to 1000000")
		}
	}
	return nil
}
