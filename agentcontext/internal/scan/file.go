package scan

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"

	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/editors/mcpconfig"
	"github.com/agentcoord/coord/internal/text/textfile"
)

const (
	// maxHashed keeps a sparse file from stalling a scan.
	maxHashed = 1 << 30
	// maxUserConfig is larger than other files' limit, as editors keep their
	// state in the same file as their servers. One in JSON may be larger still.
	maxUserConfig = 2 << 20
	// maxCachedBytes bounds the content that a scan keeps in memory.
	maxCachedBytes = 16 << 20
	// bytesPerToken gives the estimate for a file that is too large to be read.
	bytesPerToken = 4
)

// hashOnly is the kind as which a file is read in order to be hashed, but not parsed.
const hashOnly = ""

// file is what was learnt from reading a file as one kind of resource.
type file struct {
	path      string // with its links resolved
	stamp     stamp
	cacheable bool // all this holds for as long as the file has that stamp

	hash         string
	size, tokens int64
	data         []byte // nil if it may not be stored, or is no longer in memory

	problem      *problem // why it cannot be stored, if there is a reason other than secret
	secret       bool     // it may hold secrets
	malformed    string   // why its text is invalid; it is stored all the same
	invalidBytes error    // where invalid bytes were replaced in its text
	warnings     []string
	isUTF16      bool

	header  frontmatter
	imports []string
	// ownImports has the imports for each editor that finds them in its own way.
	ownImports map[*editors.Editor][]string
	config     *mcpconfig.Config
}

// fileKey identifies a [file], since one path can be read as several kinds.
type fileKey struct{ path, kind string }

func (f *file) isStorable() bool { return f.problem == nil && !f.secret }

// read returns the file at n, from the previous scan if it has not changed.
func (s *scanner) read(n node, kind string) *file {
	if n.problem != nil {
		return &file{problem: n.problem}
	}
	key := fileKey{n.path, kind}
	if f := s.files[key]; f != nil {
		return f
	}
	current, err := stampOf(n.real)
	if err != nil {
		return &file{problem: unreadable(err)}
	}

	var f *file
	if s.Previous != nil {
		f = s.Previous.files[key]
	}
	if f == nil || !f.cacheable || f.stamp != current || f.path != n.real {
		f = &file{path: n.real, stamp: current, cacheable: current.isReliable()}
		s.load(f, n, kind)
	}

	s.files[key] = f
	if f.isStorable() {
		s.byHash[f.hash] = f
	}
	return f
}

// load hashes, decodes and parses a file that is not in the cache.
func (s *scanner) load(f *file, n node, kind string) {
	isConfig := kind == snapshot.MCPConfig
	isUserConfig := isConfig && n.root != s.Checkout

	var data []byte
	switch {
	case !isUserConfig || f.stamp.size <= snapshot.MaxContent:
		data = f.readWhole(snapshot.MaxContent)
	case editors.SyntaxOf(n.path) == editors.JSON:
		data = f.readExcerpt(s.search.mainCheckout)
	default:
		data = f.readLargeConfig()
	}
	if f.problem != nil {
		return
	}

	decoded, err := textfile.DecodeLossy(data)
	if err != nil {
		f.problem = &problem{snapshot.Invalid, err.Error()}
		return
	}
	text := decoded.Content
	f.invalidBytes = decoded.Replaced
	f.isUTF16 = textfile.IsUTF16(data)
	f.secret = isConfig || holdsSecrets(n.path) || holdsSecrets(n.real) || listsServers(n.real, text)

	switch {
	case isUserConfig: // What it has for the main checkout holds in every worktree.
		f.parseConfig(n.path, text, s.search.mainCheckout, true)
	case isConfig:
		f.parseConfig(n.path, text, s.Checkout, false)
	case kind != hashOnly && !f.secret:
		f.parse(n.path, text, kind)
	}
	if !f.secret && s.cachedBytes+len(data) <= maxCachedBytes {
		f.data = data
		s.cachedBytes += len(data)
	}
}

// readWhole hashes the file and returns its bytes. More than limit is a problem.
func (f *file) readWhole(limit int64) []byte {
	content := bytes.NewBuffer(make([]byte, 0, min(f.stamp.size, limit)+bytes.MinRead))
	f.hashWhileReading(func(r io.Reader) error {
		_, err := content.ReadFrom(io.LimitReader(r, limit+1))
		return err
	})
	if f.problem == nil && f.size > limit {
		f.tokens = f.size / bytesPerToken
		f.problem = &problem{snapshot.Oversize, fmt.Sprintf("larger than %d MiB, so it is hashed but not stored", limit>>20)}
	}
	return content.Bytes()
}

// readLargeConfig is [file.readWhole] for a user's config of which no excerpt can be made.
func (f *file) readLargeConfig() []byte {
	data := f.readWhole(maxUserConfig)
	if f.problem != nil && f.problem.status == snapshot.Oversize {
		text := fmt.Sprintf("the file is over the limit of %d MiB for TOML and YAML; remove what is not in use",
			maxUserConfig>>20)
		f.problem = &problem{snapshot.Invalid, text}
		f.tokens = 0
	}
	return data
}

// readExcerpt hashes the whole of a config in JSON, and returns the part that matters.
func (f *file) readExcerpt(checkout string) []byte {
	var excerpt string
	var malformed error
	f.hashWhileReading(func(r io.Reader) error {
		excerpt, malformed = mcpconfig.Excerpt(r, checkout)
		return nil
	})
	if f.problem == nil && malformed != nil {
		f.problem = &problem{snapshot.Invalid, malformed.Error()}
	}
	return []byte(excerpt)
}

// hashWhileReading sets the file's hash and size, or else its problem. It goes over the
// file once, and lets read take as much of it as that wants on the way.
func (f *file) hashWhileReading(read func(io.Reader) error) {
	if f.stamp.size > maxHashed {
		f.size = f.stamp.size
		f.problem = &problem{snapshot.Oversize, "larger than 1 GiB, so it is neither hashed nor stored"}
		return
	}
	r, err := textfile.Open(f.path)
	if err != nil {
		f.setUnreadable(err)
		return
	}
	defer func() { _ = r.Close() }()

	sum := sha256.New()
	limited := &io.LimitedReader{R: r, N: maxHashed}
	bytesRead := func() int64 { return maxHashed - limited.N }
	err = read(io.TeeReader(limited, sum))
	if err == nil && bytesRead() < f.stamp.size {
		_, err = io.Copy(sum, limited)
	}
	if err != nil {
		f.setUnreadable(err)
		return
	}
	f.hash = hex.EncodeToString(sum.Sum(nil))
	f.size = bytesRead()
}

// setUnreadable also has the next scan try again, since the cause may pass while the stamp stays.
func (f *file) setUnreadable(err error) {
	f.problem = unreadable(err)
	f.cacheable = false
}
