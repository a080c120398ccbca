package usage

import (
	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/store"
)

// openAccount adds an account unless it exists, and returns the present id of its agent.
func openAccount(tx *store.Tx, account string) (agentID string, err error) {
	err = tx.Exec(`INSERT INTO usage_accounts (ws, account, agent_id) VALUES ($1, $2, $2) ON CONFLICT DO NOTHING`, account)
	if err != nil {
		return "", err
	}
	return store.Value[string](tx.Row(`SELECT agent_id FROM usage_accounts WHERE ws = $1 AND account = $2`, account))
}

// mergeAccounts gives the accounts of one agent to another. A daemon may still report under the
// id that goes, so that gets an account too.
func mergeAccounts(tx *store.Tx, fromID, intoID string) error {
	if _, err := openAccount(tx, fromID); err != nil {
		return err
	}
	return tx.Exec(`UPDATE usage_accounts SET agent_id = $3 WHERE ws = $1 AND agent_id = $2`, fromID, intoID)
}

// nameOfAccount is the SQL for the name of the agent behind a row u. It is the account itself if
// the bus has never known that agent.
const nameOfAccount = `COALESCE((SELECT a.name FROM usage_accounts c JOIN ` + identity.AgentsSQL + ` a ON a.id = c.agent_id
	WHERE c.ws = $1 AND c.account = u.account), u.account)`
