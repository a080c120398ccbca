package model

// Tokens are four disjoint counts, as `coord usage` gives them. Reasoning is a part of Output.
type Tokens struct {
	Input      int64 `json:"input"`
	Output     int64 `json:"output"`
	CacheRead  int64 `json:"cache_read"`
	CacheWrite int64 `json:"cache_write"`
}

// Plus returns the sum of two counts.
func (t Tokens) Plus(other Tokens) Tokens {
	return Tokens{
		Input:      t.Input + other.Input,
		Output:     t.Output + other.Output,
		CacheRead:  t.CacheRead + other.CacheRead,
		CacheWrite: t.CacheWrite + other.CacheWrite,
	}
}

// prompt is all that was sent, which most APIs report as the input.
func (t Tokens) prompt() int64 { return t.Input + t.CacheRead + t.CacheWrite }

// total is the sum of the four counts.
func (t Tokens) total() int64 { return t.prompt() + t.Output }

// tokensOf returns the counts of the nth reply. No two replies have the same, so a total shows
// one that was missed or counted twice. They stay far below what makes an editor compact.
func tokensOf(n int64, a *api) (tokens Tokens, reasoning int64) {
	reasoning = 10 + 2*n
	tokens = Tokens{Input: 100 + 3*n, Output: 20 + n + reasoning, CacheRead: 1000 + 5*n}
	if a.writesCache {
		tokens.CacheWrite = 200 + 7*n
	}
	return tokens, reasoning
}

// A Charge is what the model reported for one reply. A failure, and a request that the editor
// gave up, have none.
type Charge struct {
	Tokens
	// Editor names the editor whose API was used, such as "claude".
	Editor string
	// Chat is the conversation that the request belonged to, or nil.
	Chat *Chat
	// Side is set if the request offered no tools, as one for a title does.
	Side bool
}

// Usage returns the sum of all that the model has reported, side requests included.
func (m *Model) Usage() Tokens {
	return m.UsageOf(func(Charge) bool { return true })
}

// UsageOf returns the sum of the charges that match.
func (m *Model) UsageOf(match func(Charge) bool) Tokens {
	m.mu.Lock()
	defer m.mu.Unlock()
	var sum Tokens
	for _, c := range m.charges {
		if match(c) {
			sum = sum.Plus(c.Tokens)
		}
	}
	return sum
}

// charge records the counts of a reply.
func (m *Model) charge(c Charge) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.charges = append(m.charges, c)
}
