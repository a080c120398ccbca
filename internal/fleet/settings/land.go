package settings

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/agentcoord/coord/internal/host/trust"
	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/proto/errcode"
)

// landName is the name of the table, and what a person calls it by when they trust it.
const landName = "land"

const (
	defaultCheckTimeout = 30 * time.Minute
	defaultMaxChecks    = 2
	// maxMaxChecks bounds the copies of a repository that checks keep on disk.
	maxMaxChecks = 16
	// maxBranchBytes is what most file systems allow in a name.
	maxBranchBytes = 255
)

// Land is the table [land].
type Land struct {
	// Check is empty if work completes and lands unchecked.
	Check []string
	// Setup is the fleet's set-up, which runs before the check. It is empty if Check is.
	Setup []string
	// Timeout bounds one run of both.
	Timeout time.Duration
	// MaxChecks is how many checks of the repository may run at once.
	MaxChecks int
	// Auto lands each completed task whose check has passed.
	Auto bool
	// Onto is the target, or empty.
	Onto string
	// Source says where the table was read from. It is the path of a file, unless a bare
	// repository has no worktree on its HEAD's branch.
	Source string
}

// landTables is the shape of the part of the file that makes a [Land].
type landTables struct {
	Fleet struct{ Setup any }
	Land  struct {
		Check     any
		Timeout   string
		MaxChecks *int `toml:"max_checks"`
		Auto      bool
		Onto      string
	}
}

// NamesLand reports whether a name, among those of roles, stands for the table [land].
func NamesLand(name string) bool {
	return strings.EqualFold(name, landName) || strings.EqualFold(name, "["+landName+"]")
}

// CoversLand reports whether the names in a change of trust take in the table [land]. No names mean all.
func CoversLand(names []string) bool { return len(names) == 0 || slices.ContainsFunc(names, NamesLand) }

// NeedsTrust reports whether the table makes coord do anything that it would not do without it.
func (l Land) NeedsTrust() bool { return len(l.Check) > 0 || l.Onto != "" }

// ReadLand returns the table [land] of a repository's main checkout. If a person has not trusted it
// as it stands, the error has the code Refused and says what to do, and the table is returned too.
func ReadLand(ctx context.Context, grants *trust.Store, repository string) (Land, error) {
	land, err := PeekLand(ctx, repository)
	if err != nil || !land.NeedsTrust() {
		return land, err
	}

	err = grants.Check(ctx, land.fingerprint(grants, repository))
	if errcode.Of(err) == errcode.Refused {
		err = errcode.Refused.Errorf("[land] in %s needs trust (%w); a person can see it with `coord fleet roles` "+
			"and run `coord fleet trust land`%s", FileName, err, land.warning())
	}
	return land, err
}

// warning ends a request for trust with what the person would allow.
func (l Land) warning() string {
	if len(l.Check) == 0 {
		return ""
	}
	return ", which lets the check run agents' code outside their editors' sandboxes"
}

// PeekLand is [ReadLand] for a caller that only shows the table, and so need not ask whether it is trusted.
func PeekLand(ctx context.Context, repository string) (Land, error) {
	source, text, err := readMainFile(ctx, repository)
	if err != nil {
		return Land{Source: source}, err
	}
	land, err := parseLand(text)
	if err != nil {
		return Land{Source: source}, errcode.Invalid.Errorf("%s: %w", source, err)
	}
	land.Source = source
	return land, nil
}

// TrustLand records that the person trusts a repository's table. Earlier tables are no longer
// trusted, so that nobody can go back to a weaker check.
func TrustLand(ctx context.Context, grants *trust.Store, repository string, land Land) error {
	return grants.Replace(ctx, land.fingerprint(grants, repository))
}

// UntrustLand takes back the trust in a repository's table, whatever that is now.
func UntrustLand(ctx context.Context, grants *trust.Store, repository string) (revoked bool, _ error) {
	return grants.Revoke(ctx, landSubject(repository))
}

func landSubject(repository string) trust.Subject {
	return trust.Subject{Kind: landName, Name: landName, Checkout: workspace.RepositoryOf(repository)}
}

// fingerprint leaves out the scripts that the commands name. The check runs those of the commit that it
// checks, like all its other code, so trust would end with each landing that touched one, and guard nothing.
func (l Land) fingerprint(grants *trust.Store, repository string) trust.Fingerprint {
	subject := landSubject(repository)
	subject.Entry = l.entry()
	return grants.Fingerprint(subject)
}

// entry returns a hash of all the settings. It is stored, so a change to this function ends every grant.
func (l Land) entry() string {
	text := fmt.Appendf(nil, "%q %q %d %d %t %q", l.Check, l.Setup, l.Timeout, l.MaxChecks, l.Auto, l.Onto)
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}

// TargetOf returns the branch that work in a repository lands on: a trusted onto, else began, which is
// the branch that the main checkout was on when the work began, else the one that it is on now.
// It is empty if there is none. If began has been renamed, it is the new name.
func TargetOf(ctx context.Context, grants *trust.Store, repository, began string) string {
	if land, err := ReadLand(ctx, grants, repository); err == nil && land.Onto != "" {
		return land.Onto
	}
	current := MainBranch(ctx, repository)
	if began == "" || began == current {
		return current
	}
	gitDir := workspace.SharedGitDir(repository)
	// Most often the branch has a file of its own, which spares a run of git.
	info, err := os.Stat(filepath.Join(workspace.CommonDir(gitDir), "refs", "heads", began))
	if gitDir == "" || (err == nil && !info.IsDir()) {
		return began
	}
	return gitIn(gitDir).CurrentName(ctx, began)
}

func decodeLandTables(text string) (landTables, error) {
	var file landTables
	known := []string{"check", "timeout", "max_checks", "auto", "onto"}
	err := decode(text, &file, []string{landName}, known)
	return file, err
}

func parseLand(text string) (Land, error) {
	file, err := decodeLandTables(text)
	if err != nil {
		return Land{}, err
	}

	table := file.Land
	land := Land{Timeout: defaultCheckTimeout, MaxChecks: defaultMaxChecks, Auto: table.Auto, Onto: table.Onto}
	if table.MaxChecks != nil {
		land.MaxChecks = *table.MaxChecks
	}
	if table.Timeout != "" {
		land.Timeout, err = time.ParseDuration(table.Timeout)
		if err != nil || land.Timeout <= 0 {
			return Land{}, errors.New(`land.timeout must be a duration such as "30m"`)
		}
	}
	land.Check, err = parseCommand("land.check", table.Check)
	if err != nil {
		return Land{}, err
	}
	if len(land.Check) > 0 {
		land.Setup, err = parseCommand("fleet.setup", file.Fleet.Setup)
		if err != nil {
			return Land{}, err
		}
	}
	return land, land.validate()
}

func (l Land) validate() error {
	switch {
	case len(l.Check) > 0 && l.Check[0] == "":
		return errors.New("land.check must start with a program")
	case l.Auto && len(l.Check) == 0:
		return errors.New(`land.auto needs a check; add one, such as check = "make test"`)
	case l.MaxChecks < 1 || l.MaxChecks > maxMaxChecks:
		return fmt.Errorf("land.max_checks must be from 1 to %d", maxMaxChecks)
	case l.Onto != "" && !isBranchName(l.Onto):
		return fmt.Errorf(`land.onto must be the short name of a branch, such as "main", and is %.80q`, l.Onto)
	}
	return nil
}

// isBranchName follows git-check-ref-format(1), and also refuses the full name of a ref.
func isBranchName(name string) bool {
	const forbidden = `[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|/\.|\.lock(/|$)|^[-./]|[./]$|^(@|HEAD)$|^refs/`
	return len(name) <= maxBranchBytes && !regexp.MustCompile(forbidden).MatchString(name)
}
