package snapshot

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"

	"google.golang.org/protobuf/proto"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// formula names the way of hashing. A change to anything in this file needs a
// new one, and makes every coord.lock differ.
const formula = "coord/context/v1"

// HashContent returns the content hash of a file, which is its SHA-256 in hex.
func HashContent(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// HashSkill returns the content hash of a skill with these files, sorted by path.
func HashSkill(files []*coordv1.SkillFile) string {
	input := hashPrefix("skill")
	for _, f := range files {
		input = appendFields(input, f.Path, f.ContentHash)
	}
	return HashContent(input)
}

func hashTools(tools []*coordv1.Tool) string {
	input := hashPrefix("tools")
	for _, t := range tools {
		input = appendFields(input, t.Name, t.Definition.Text)
	}
	return HashContent(input)
}

func hashWorkspace(rows []*coordv1.Resource) string {
	return HashContent(appendRows(hashPrefix("workspace"), rows))
}

// hashAggregate also covers what the editors' settings make of the rows, which differs by machine.
func hashAggregate(rows []*coordv1.Resource) string {
	input := appendRows(hashPrefix("aggregate"), rows)
	for _, r := range rows {
		for _, use := range r.Uses {
			encoded, _ := proto.MarshalOptions{Deterministic: true}.Marshal(use) // A scan writes only valid text.
			input = appendFields(input, "use", r.Id, string(encoded))
		}
	}
	return HashContent(input)
}

func appendRows(input []byte, rows []*coordv1.Resource) []byte {
	for _, r := range rows {
		input = appendFields(input, r.Id, r.Status, r.ContentHash)
	}
	return input
}

// hashPrefix starts the input of a hash, so that hashes for different purposes never collide.
func hashPrefix(purpose string) []byte { return appendFields(nil, formula, purpose) }

// appendFields appends each field after its length, so that no two lists read alike.
func appendFields(input []byte, fields ...string) []byte {
	for _, field := range fields {
		input = binary.BigEndian.AppendUint64(input, uint64(len(field)))
		input = append(input, field...)
	}
	return input
}

// shortLength is the number of hex digits in a [ShortHash] hash.
const shortLength = 12

// ShortHash returns the form of a hash that is shown to people. It is long enough to be
// given back as a ref.
func ShortHash(hash string) string { return hash[:min(len(hash), shortLength)] }

// Trailer is the key under which a landed commit's message has the aggregate hash of its author's context.
const Trailer = "Coord-Context"

// IsHash reports whether text has the form of a whole hash.
func IsHash(text string) bool {
	decoded, err := hex.DecodeString(text)
	return err == nil && len(decoded) == sha256.Size
}
