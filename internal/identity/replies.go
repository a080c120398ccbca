package identity

import (
	"errors"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/proto/errcode"
)

const (
	// replyLife is how long a key keeps a retry safe.
	replyLife = 24 * time.Hour
	// sessionLife is how long a session that is not attached keeps its agent.
	sessionLife = 30 * 24 * time.Hour
)

func kind(m proto.Message) string { return string(m.ProtoReflect().Descriptor().Name()) }

// recall loads the result that is stored under key, if there is one.
func recall[R proto.Message](tx *store.Tx, key, agentID string, result *R) (found bool, err error) {
	if key == "" {
		return false, nil
	}
	var stored string
	var data []byte
	err = tx.Row(`SELECT kind, result FROM replies WHERE ws = $1 AND key = $2 AND (agent_id = $3 OR agent_id = '')`, key, agentID).Scan(&stored, &data)
	switch {
	case errors.Is(err, store.ErrNoRows):
		return false, nil
	case err != nil:
		return false, err
	case stored != kind(*result):
		return false, errcode.Invalid.Errorf("the key %q was used for another kind of call; give each call its own", key)
	}
	*result, _ = (*result).ProtoReflect().New().Interface().(R)
	return true, proto.Unmarshal(data, *result)
}

func remember(tx *store.Tx, key, agentID string, result proto.Message) error {
	if key == "" {
		return nil
	}
	data, err := proto.Marshal(result)
	if err != nil {
		return err
	}
	return tx.Exec(`INSERT INTO replies (ws, key, agent_id, ts, kind, result) VALUES ($1, $2, $3, $4, $5, $6)`,
		key, agentID, tx.Now(), kind(result), data)
}

// Forget drops the result stored under key, once its caller is known to have it.
func Forget(tx *store.Tx, key string) error {
	return tx.Exec(`DELETE FROM replies WHERE ws = $1 AND key = $2`, key)
}

// Overrule makes result the answer to the call with that key, whether it has
// run, is waiting or has yet to arrive.
func Overrule(tx *store.Tx, key string, result proto.Message) error {
	return errors.Join(Forget(tx, key), remember(tx, key, "", result))
}

// Sweep is an operation that never ends: each hour it drops old results and sessions.
func Sweep(tx *store.Tx) error {
	const old = ` FROM sessions WHERE ws = $1 AND link = '' AND left_at < $2 AND created_at < $2`
	cutoff := tx.Now() - sessionLife.Milliseconds()
	some, err := store.Value[bool](tx.Row(`SELECT EXISTS (SELECT 1`+old+`)`, cutoff))
	if some { // a steady table counts as changed even by a statement that finds no row
		err = tx.Exec(`DELETE`+old, cutoff)
	}
	err = errors.Join(err, tx.Exec(`DELETE FROM replies WHERE ws = $1 AND ts < $2`, tx.Now()-replyLife.Milliseconds()))
	if err != nil {
		return err
	}
	return store.Park(tx.Now() + time.Hour.Milliseconds())
}
