package lint

// This file says whether one text is a copy of another.

import (
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/editors"
)

// relation is how two texts compare.
type relation int

const (
	unrelated relation = iota
	drifted
	alike
)

// minSharedPairs is the share of their pairs of words that two texts have in common if one is a copy.
const minSharedPairs = 0.5

// compareTexts goes by words, so the wrapping of lines makes no difference. It leaves out what is meant to
// differ between copies: the front matter, and the lines that name an editor or a file of instructions.
func compareTexts(a, b string) relation {
	if slices.Equal(strings.Fields(a[bodyOffset(a):]), strings.Fields(b[bodyOffset(b):])) {
		return alike
	}
	wordsA := commonWords(a)
	wordsB := commonWords(b)
	switch {
	case len(wordsA) == 0 || len(wordsB) == 0:
		return unrelated
	case slices.Equal(wordsA, wordsB):
		return alike
	}

	pairsA := pairsOf(wordsA)
	pairsB := pairsOf(wordsB)
	shared := 0
	for pair := range pairsA {
		if pairsB[pair] {
			shared++
		}
	}
	mean := float64(len(pairsA)+len(pairsB)) / 2
	if float64(shared) > minSharedPairs*mean {
		return drifted
	}
	return unrelated
}

func commonWords(text string) []string {
	var words []string
	for line := range strings.Lines(text[bodyOffset(text):]) {
		if !namesEditor(line) {
			words = slices.AppendSeq(words, strings.FieldsSeq(line))
		}
	}
	return words
}

func pairsOf(words []string) map[[2]string]bool {
	pairs := make(map[[2]string]bool, len(words))
	for i := 1; i < len(words); i++ {
		pairs[[2]string{words[i-1], words[i]}] = true
	}
	return pairs
}

// editorWords are the texts in lower case by which a line shows that it is about one editor.
var editorWords = sync.OnceValue(func() []string {
	words := editors.Names()
	for _, ed := range editors.All() {
		words = append(words, strings.ToLower(ed.Title))
	}
	for pattern, p := range places() {
		name := strings.ToLower(path.Base(pattern))
		switch {
		case p.Kind == snapshot.Skill && p.isShared():
			words = append(words, path.Dir(path.Dir(pattern)))
		case p.Kind == snapshot.Instructions && !strings.Contains(name, "*"):
			product, _, _ := strings.Cut(name, "-") // A name such as PRODUCT-instructions.md gives its first word.
			words = append(words, product)
		}
	}
	slices.Sort(words)
	return slices.Compact(words)
})

func namesEditor(line string) bool { return containsAny(strings.ToLower(line), editorWords()...) }

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// firstOwnLine returns the first line of text that other lacks, or 0 if it only lacks some of other's.
func firstOwnLine(text, other string) int {
	theirs := map[string]bool{"": true}
	for line := range strings.Lines(other) {
		theirs[strings.TrimSpace(line)] = true
	}
	offset := bodyOffset(text)
	for line := range strings.Lines(text[offset:]) {
		if !theirs[strings.TrimSpace(line)] && !namesEditor(line) {
			return lineAt(text, offset)
		}
		offset += len(line)
	}
	return 0
}
