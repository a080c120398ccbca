package usage

import "github.com/agentcoord/coord/internal/store"

const hourMs = 60 * 60 * 1000

// startOfHour returns the start of the hour that a time is in.
func startOfHour(at int64) int64 { return at - at%hourMs }

// hourKey is the key of a row of usage_hours.
type hourKey struct {
	beganAt int64
	account string
	taskID  string
	editor  string
	model   string
}

// hourSums holds what is to be added to the sums by the hour.
type hourSums map[hourKey]sum

// add is [sum.add] for the hour of a response.
func (h hourSums) add(r Response, sign int64) {
	key := hourKey{beganAt: startOfHour(r.At), account: r.Account, taskID: r.TaskID, editor: r.Editor, model: r.Model}
	s := h[key]
	s.add(r.Counts, sign)
	h[key] = s
}

const insertHours = `INSERT INTO usage_hours (ws, began_at, account, task_id, editor, model, ` + countColumns + `, uncosted) `

func (h hourSums) save(tx *store.Tx) error {
	for key, s := range h {
		err := tx.Exec(insertHours+`VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)
			ON CONFLICT (ws, began_at, account, task_id, editor, model) DO UPDATE SET
				input = usage_hours.input + excluded.input,
				output = usage_hours.output + excluded.output,
				cache_read = usage_hours.cache_read + excluded.cache_read,
				cache_write = usage_hours.cache_write + excluded.cache_write,
				nanodollars = usage_hours.nanodollars + excluded.nanodollars,
				uncosted = usage_hours.uncosted + excluded.uncosted`,
			key.beganAt, key.account, key.taskID, key.editor, key.model,
			s.Input, s.Output, s.CacheRead, s.CacheWrite, s.Nanodollars, s.uncosted)
		if err != nil {
			return err
		}
	}
	return nil
}

// isUncosted is the SQL for what a response adds to the column "uncosted".
const isUncosted = `CASE nanodollars WHEN 0 THEN 1 ELSE 0 END`

// RecountAll works the sums out anew, for a store that may have lost rows.
func RecountAll(tx *store.Tx) error {
	if err := tx.Exec(`DELETE FROM usage_hours WHERE ws = $1`); err != nil {
		return err
	}
	return tx.Exec(insertHours+`SELECT ws, at - at % $2, account, task_id, editor, model, `+countSums+`, SUM(`+isUncosted+`)
		FROM usage_responses WHERE ws = $1 GROUP BY 1, 2, 3, 4, 5, 6`, int64(hourMs))
}
