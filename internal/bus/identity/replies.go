package identity

// A reply is the stored result of a write. It is kept under the key that the caller
// gave, in the write's own transaction, so that a retry gets the same result and
// does nothing twice.

import (
	"errors"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/internal/text/names"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// replyLife is how long a key keeps a retry safe.
const replyLife = 24 * time.Hour

// replyKind is the name of a result's protobuf message.
func replyKind(m proto.Message) string { return string(m.ProtoReflect().Descriptor().Name()) }

// loadReply loads the result that is stored under the attempt's key, if there is one.
// It refuses an attempt that is no retry of the call which stored that.
func loadReply[R proto.Message](tx *store.Tx, a attempt, agentID string, result *R) (found bool, err error) {
	if a.key == "" {
		return false, nil
	}
	var storedKind, storedDigest string
	var data []byte
	row := tx.Row(`SELECT kind, request_digest, result FROM replies
		WHERE ws = $1 AND key = $2 AND (agent_id = $3 OR agent_id = '')`, a.key, agentID)
	err = row.Scan(&storedKind, &storedDigest, &data)
	if errors.Is(err, store.ErrNoRows) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	if storedKind != replyKind(*result) {
		return false, errcode.Invalid.Errorf("the key %q was used for another kind of call, so nothing was stored; "+
			"give each call its own key", a.key)
	}
	isRetry, err := a.isRetryOf(tx, storedDigest)
	if err != nil {
		return false, err
	}
	if !isRetry {
		return false, errcode.Invalid.Errorf("the key %q was already used with different content, so nothing was stored; "+
			"give each call its own key", a.key)
	}
	*result, _ = (*result).ProtoReflect().New().Interface().(R)
	return true, proto.Unmarshal(data, *result)
}

// storeReply stores a result under the attempt's key, if it has one.
func storeReply(tx *store.Tx, a attempt, agentID string, result proto.Message) error {
	if a.key == "" {
		return nil
	}
	data, err := proto.Marshal(result)
	if err != nil {
		return err
	}
	return tx.Insert(`INSERT INTO replies (ws, key, agent_id, ts, kind, request_digest, result)
		VALUES ($1, $2, $3, $4, $5, $6, $7)`, a.key, agentID, tx.Now(), replyKind(result), a.digest, data)
}

// loadReplyUnderFormerName is [loadReply] for a command that gives a name which its
// agent has changed since the first try. It must run before the caller is
// resolved, which would give that name to a new agent.
func (w *write[R]) loadReplyUnderFormerName(tx *store.Tx) (found bool, err error) {
	if w.attempt.key == "" || !hasOnlyName(w.caller) {
		return false, nil
	}
	row := store.CachedRow(tx, `SELECT agent_id FROM aliases WHERE ws = $1 AND folded = $2`, names.Fold(w.caller.GetName()))
	id, err := store.Value[string](row)
	if errors.Is(err, store.ErrNoRows) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	renamed, err := ByID(tx, id)
	if renamed == nil || err != nil {
		return false, err
	}
	former := *renamed
	former.Name = w.caller.GetName()
	if err := w.scope.admit(&Actor{Agent: &former}); err != nil {
		return false, err
	}
	return loadReply(tx, w.attempt, id, &w.result)
}

// hasOnlyName reports whether nothing but its name says who a caller is.
func hasOnlyName(c *coordv1.Caller) bool {
	return c.GetName() != "" && c.GetSession() == "" && c.GetAgentId() == ""
}

// mergeReplies keeps the retries of an agent safe when it becomes another.
func mergeReplies(tx *store.Tx, fromID, intoID string) error {
	return tx.Exec(`UPDATE replies SET agent_id = $3 WHERE ws = $1 AND agent_id = $2
		AND NOT EXISTS (SELECT 1 FROM replies taken
			WHERE taken.ws = $1 AND taken.key = replies.key AND taken.agent_id = $3)`, fromID, intoID)
}

// StoredReply loads the result of result's kind that is stored under key, and
// returns whose it is. With none, it leaves result as it is.
func StoredReply(q store.Querier, key string, result proto.Message) (agentID string, _ error) {
	var data []byte
	row := q.Row(`SELECT agent_id, result FROM replies WHERE ws = $1 AND key = $2 AND kind = $3`, key, replyKind(result))
	err := row.Scan(&agentID, &data)
	if errors.Is(err, store.ErrNoRows) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	return agentID, proto.Unmarshal(data, result)
}

// DeleteReply drops the result stored under key, once its caller is known to have it.
func DeleteReply(tx *store.Tx, key string) error {
	return tx.Exec(`DELETE FROM replies WHERE ws = $1 AND key = $2`, key)
}

// OverrideReply makes result the answer to the call with that key, whether it has
// run, is waiting or has yet to arrive.
func OverrideReply(tx *store.Tx, key string, result proto.Message) error {
	if err := DeleteReply(tx, key); err != nil {
		return err
	}
	return storeReply(tx, attempt{key: key}, "", result)
}
