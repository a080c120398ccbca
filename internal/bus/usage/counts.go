package usage

// maxCount is far more tokens than a response can have, and far too few to make a sum overflow.
const maxCount = 1 << 32

// maxNanodollars is the same for a response's cost.
const maxNanodollars = 1e13

// Counts are the tokens of one or more responses.
type Counts struct {
	Input      int64
	Output     int64
	CacheRead  int64
	CacheWrite int64
	// Nanodollars is what the editors have said that they cost.
	Nanodollars int64
}

// countColumns are the columns that [Counts.fields] scans, and countSums their sums.
const (
	countColumns = `input, output, cache_read, cache_write, nanodollars`
	countSums    = `CAST(SUM(input) AS BIGINT), CAST(SUM(output) AS BIGINT), CAST(SUM(cache_read) AS BIGINT),
		CAST(SUM(cache_write) AS BIGINT), CAST(SUM(nanodollars) AS BIGINT)`
)

func (c *Counts) fields() []any {
	return []any{&c.Input, &c.Output, &c.CacheRead, &c.CacheWrite, &c.Nanodollars}
}

func (c Counts) tokens() int64 { return c.Input + c.Output + c.CacheRead + c.CacheWrite }

// Plausible reports whether one response can have these counts.
func (c Counts) Plausible() bool {
	return min(c.Input, c.Output, c.CacheRead, c.CacheWrite, c.Nanodollars) >= 0 &&
		max(c.Input, c.Output, c.CacheRead, c.CacheWrite) <= maxCount &&
		c.Nanodollars <= maxNanodollars
}

// exceeds reports whether c is a later reading of the response that had other.
func (c Counts) exceeds(other Counts) bool {
	if c.tokens() != other.tokens() {
		return c.tokens() > other.tokens()
	}
	return c.Nanodollars > other.Nanodollars
}

// A sum is the counts of many responses.
type sum struct {
	Counts

	// uncosted is how many of them have no figure from their editor.
	uncosted int64
}

// add adds a response if sign is 1, and takes it away if sign is -1.
func (s *sum) add(c Counts, sign int64) {
	s.Input += sign * c.Input
	s.Output += sign * c.Output
	s.CacheRead += sign * c.CacheRead
	s.CacheWrite += sign * c.CacheWrite
	s.Nanodollars += sign * c.Nanodollars
	if c.Nanodollars == 0 {
		s.uncosted += sign
	}
}
