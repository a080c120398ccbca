package search

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

const (
	// maxWord is how many characters of a word count.
	maxWord = 48
	// maxWords bounds the bytes of a text's distinct words. PostgreSQL's tsvector
	// holds 1 MiB, and a message's pairs of characters can take twice its size.
	maxWords = 768 << 10
)

// words returns the distinct words of text, with case and accents folded. They
// hold only letters, digits and marks, so none can be query syntax.
//
// Both engines get the same words from here, and so find the same messages.
func words(text string) []string {
	var all []string
	seen, size := map[string]bool{}, 0
	add := func(chars []rune) {
		if word := string(chars[:min(len(chars), maxWord)]); !seen[word] && size < maxWords {
			all, seen[word], size = append(all, word), true, size+len(word)+1
		}
	}
	chars := []rune(fold(text))
	for i := 0; i < len(chars); {
		end, class := i+1, classOf(chars[i])
		for end < len(chars) && classOf(chars[end]) == class {
			end++
		}
		switch class {
		case spaced:
			add(chars[i:end])
		case unspaced: // each pair, and the last alone: any one character then begins a word
			for ; i < end; i++ {
				add(chars[i:min(i+2, end)])
			}
		case separator:
		}
		i = end
	}
	return all
}

func fold(text string) string {
	return norm.NFC.String(strings.Map(func(r rune) rune {
		if '\u0300' <= r && r <= '\u036f' || unicode.Is(unicode.Variation_Selector, r) {
			return -1
		}
		return unicode.ToLower(unicode.ToUpper(r))
	}, norm.NFKD.String(text)))
}

type class int

const (
	separator class = iota
	spaced          // a script that parts its words with spaces
	unspaced
)

func classOf(r rune) class {
	switch {
	case r > unicode.MaxASCII && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)):
		return unspaced
	case unicode.IsLetter(r), unicode.IsNumber(r), unicode.IsMark(r):
		return spaced
	}
	return separator
}
