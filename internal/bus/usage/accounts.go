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

// nameAccount gives an account a name, unless it has one.
func nameAccount(tx *store.Tx, account, name string) error {
	return tx.Exec(`UPDATE usage_accounts SET name = $3 WHERE ws = $1 AND account = $2 AND name = ''`, account, name)
}

// mergeAccounts gives the accounts of one agent to another. A daemon may still report under the
// id that goes, so that gets an account too.
func mergeAccounts(tx *store.Tx, fromID, intoID string) error {
	if _, err := openAccount(tx, fromID); err != nil {
		return err
	}
	return tx.Exec(`UPDATE usage_accounts SET agent_id = $3 WHERE ws = $1 AND agent_id = $2`, fromID, intoID)
}

// nameOfAccount is the SQL for the name of the agent behind a row u. If the bus has never known
// that agent, it is the account's name, or else the account itself.
const nameOfAccount = `COALESCE((SELECT COALESCE(a.name, NULLIF(c.name, ''))
	FROM usage_accounts c LEFT JOIN ` + identity.AgentsSQL + ` a ON a.id = c.agent_id
	WHERE c.ws = $1 AND c.account = u.account), u.account)`
