package oauth

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/agentcoord/coord/internal/host/durable"
)

const (
	// fileSuffix ends the name of every file with tokens. The scan of the context takes
	// such a name for that of a secret, so no link or import gets one into a snapshot.
	fileSuffix = ".credentials.json"
	// draftSuffix ends the name of a file that is being written.
	draftSuffix = ".new" + fileSuffix
	// lockRetry is the pause between two tries to lock a login.
	lockRetry = 10 * time.Millisecond
)

// A Store is a folder of logins. Many processes may use one at once.
type Store struct {
	dir string

	mu sync.Mutex
	// challenges holds, by a login's file, what the server has asked for in its
	// refusals. The next login asks for that.
	challenges map[loginFile]challenge
}

// NewStore returns the store in dir, which is made when it is first needed.
func NewStore(dir string) *Store {
	return &Store{dir: dir, challenges: map[loginFile]challenge{}}
}

// A login is what is stored for one server. The zero value is no login.
type login struct {
	// ID is new at each login, and stays when the token is renewed.
	ID string `json:"id"`
	// Server is the name under which the user logged in.
	Server string `json:"server"`
	// OnLoopback says that the server runs on this machine, so its issuer may too.
	OnLoopback bool `json:"on_loopback,omitempty"`

	Issuer        string   `json:"issuer"`
	TokenURL      string   `json:"token_url"`
	RevocationURL string   `json:"revocation_url,omitempty"`
	Resource      string   `json:"resource"`
	Grant         string   `json:"grant,omitempty"`
	Client        client   `json:"client"`
	Scopes        []string `json:"scopes,omitempty"`
	// Redirect is the redirect address that the user chose, if any.
	Redirect string `json:"redirect,omitempty"`

	tokens
}

// tokens are the part of a login that a renewal replaces. They are empty once the
// issuer has ended the login.
type tokens struct {
	AccessToken  string `json:"access_token,omitempty"`
	RefreshToken string `json:"refresh_token,omitempty"`
	// RenewAt is a little before ExpiresAt. Both are zero if the issuer named no lifetime.
	RenewAt   time.Time `json:"renew_at,omitzero"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
}

// A loginFile is the path of a login's file, less its suffix.
type loginFile string

// fileOf names the file after a hash, since a URL may hold a secret.
func (s *Store) fileOf(serverURL string) loginFile {
	sum := sha256.Sum256([]byte(serverURL))
	return loginFile(filepath.Join(s.dir, hex.EncodeToString(sum[:16])))
}

// files lists the files of all logins.
func (s *Store) files() ([]loginFile, error) {
	entries, err := os.ReadDir(s.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var files []loginFile
	for _, entry := range entries {
		name, isLogin := strings.CutSuffix(entry.Name(), fileSuffix)
		if isLogin && !strings.HasSuffix(entry.Name(), draftSuffix) {
			files = append(files, loginFile(filepath.Join(s.dir, name)))
		}
	}
	return files, err
}

// read needs no lock, since a file is only ever replaced whole. A damaged file counts as
// no login, so that logging in mends it.
func (f loginFile) read() (login, error) {
	text, err := os.ReadFile(string(f) + fileSuffix)
	if errors.Is(err, fs.ErrNotExist) {
		return login{}, nil
	}
	if err != nil {
		return login{}, fmt.Errorf("reading its login: %w", err)
	}
	var l login
	if json.Unmarshal(text, &l) != nil {
		return login{}, nil //nolint:nilerr // See above.
	}
	return l, nil
}

// withLock runs use on the stored login, while no other caller in any process may change it.
func (f loginFile) withLock(ctx context.Context, use func(login) error) error {
	if err := durable.MkdirAll(filepath.Dir(string(f)), 0o700); err != nil {
		return fmt.Errorf("making the folder of logins: %w", err)
	}
	lock := flock.New(string(f) + ".lock")
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		return fmt.Errorf("locking its login: %w", err)
	}
	defer lock.Close()

	l, err := f.read()
	if err != nil {
		return err
	}
	return use(l)
}

// write replaces the login. The caller holds the lock. A library's temporary file would
// not have a name that ends in [fileSuffix].
func (f loginFile) write(l login) error {
	draft, err := os.OpenFile(string(f)+draftSuffix, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err == nil {
		err = errors.Join(json.NewEncoder(draft).Encode(l), draft.Sync(), draft.Close())
	}
	if err == nil {
		err = os.Rename(draft.Name(), string(f)+fileSuffix)
	}
	if err == nil {
		err = durable.Sync(filepath.Dir(draft.Name()))
	}
	if err != nil {
		return fmt.Errorf("saving its login: %w", err)
	}
	return nil
}

// remove deletes the login, and any draft that a crash has left. The caller holds the lock.
func (f loginFile) remove() error {
	return errors.Join(os.RemoveAll(string(f)+draftSuffix), os.RemoveAll(string(f)+fileSuffix))
}
