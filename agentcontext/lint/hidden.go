package lint

// This file finds the characters that a model reads and a reviewer does not see. Several of them also have
// honest work, in emoji and in many scripts, so each is judged by what stands beside it.

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	softHyphen     = '\u00ad'
	zeroWidthSpace = '\u200b'
	nonJoiner      = '\u200c'
	joiner         = '\u200d'
	wordJoiner     = '\u2060'
	keycap         = '\u20e3'
	blackFlag      = '\U0001f3f4'
	firstTag       = '\U000e0000'
	cancelTag      = '\U000e007f'
	// maxFlagTags is the length of the longest code of a region.
	maxFlagTags = 7

	// The marks say in which direction their neighbours run, and the openers do so up to a closer.
	directionMarks   = "\u200e\u200f\u061c"
	directionOpeners = "\u202a\u202b\u2066\u2067\u2068"
	directionClosers = "\u202c\u2069"
)

func (l *linter) checkHidden(doc document) {
	number := 0
	for line := range strings.Lines(doc.text) {
		number++
		hidden := hiddenIn(line)
		if len(hidden) == 0 {
			continue
		}
		l.log.add(finding{
			rule:    hiddenCharacters,
			source:  doc.file,
			line:    number,
			message: describeHidden(hidden),
			fix:     "look at the line in a program that shows such characters, and remove them",
		})
	}
}

// hasInvisible is quick on ASCII, which is nearly all that it gets.
func hasInvisible(text string) bool {
	for _, r := range text {
		if (r < ' ' || r > '~') && isInvisible(r) {
			return true
		}
	}
	return false
}

func describeHidden(hidden []rune) string {
	kind := "invisible"
	if slices.ContainsFunc(hidden, func(r rune) bool { return unicode.Is(unicode.Bidi_Control, r) }) {
		kind = "direction-changing"
	}
	if len(hidden) == 1 {
		return fmt.Sprintf("the line has the %s character %U", kind, hidden[0])
	}
	return fmt.Sprintf("the line has %d %s characters, from %U on", len(hidden), kind, hidden[0])
}

// hiddenIn returns the invisible characters of a line that have no honest work there.
func hiddenIn(text string) []rune {
	if !hasInvisible(text) {
		return nil
	}
	line := []rune(text)
	mayTurn := slices.ContainsFunc(line, isRightToLeft)
	isBalanced := countFunc(line, isAmong(directionOpeners)) == countFunc(line, isAmong(directionClosers))

	var hidden []rune
	for i := 0; i < len(line); i++ {
		switch r := line[i]; {
		case r == blackFlag:
			i += flagTagsAt(line[i+1:])
		case !isInvisible(r):
		case mayTurn && strings.ContainsRune(directionMarks, r):
		case mayTurn && isBalanced && strings.ContainsRune(directionOpeners+directionClosers, r):
		case !hasHonestWork(runeAt(line, i-2), runeAt(line, i-1), r, runeAt(line, i+1)):
			hidden = append(hidden, r)
		}
	}
	return hidden
}

func isAmong(set string) func(rune) bool {
	return func(r rune) bool { return strings.ContainsRune(set, r) }
}

// runeAt returns a space for a place beyond the line's ends.
func runeAt(line []rune, i int) rune {
	if i < 0 || i >= len(line) {
		return ' '
	}
	return line[i]
}

// isInvisible reports whether a character draws nothing, and is no white space.
func isInvisible(r rune) bool {
	if r < utf8.RuneSelf {
		return unicode.IsControl(r) && !unicode.IsSpace(r)
	}
	isIgnorable := unicode.In(r, unicode.Cc, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
	return isIgnorable && !unicode.Is(unicode.Prepended_Concatenation_Mark, r)
}

func isRightToLeft(r rune) bool {
	return unicode.IsLetter(r) && unicode.In(r, unicode.Arabic, unicode.Hebrew, unicode.Syriac, unicode.Thaana, unicode.Nko, unicode.Adlam)
}

// flagTagsAt returns how many characters at the start of rest make a black flag that of a region.
func flagTagsAt(rest []rune) int {
	for i, r := range rest[:min(len(rest), maxFlagTags+1)] {
		if r == cancelTag {
			return i + 1
		}
		if letter := r - firstTag; (letter < 'a' || letter > 'z') && (letter < '0' || letter > '9') {
			break
		}
	}
	return 0
}

// hasHonestWork reports whether an invisible character shapes or parts its neighbours.
func hasHonestWork(earlier, before, r, after rune) bool {
	isForeign := func(r rune) bool { return r >= utf8.RuneSelf && !isInvisible(r) }
	switch {
	case unicode.Is(unicode.Variation_Selector, r):
		return isForeign(before) || after == keycap
	case r == joiner || r == nonJoiner:
		followsSelector := unicode.Is(unicode.Variation_Selector, before) && isForeign(earlier)
		return followsSelector || isForeign(before) && !unicode.Is(unicode.Latin, before)
	case r == softHyphen:
		return unicode.IsLetter(before) && unicode.IsLetter(after)
	case r == zeroWidthSpace && (before == '`' || after == '`'):
		return !isInvisible(before) && !isInvisible(after) // It keeps a fence from closing the block that shows it.
	case r == zeroWidthSpace || r == wordJoiner:
		return isWrittenWithoutSpaces(before) && !isInvisible(after)
	}
	return false
}

func isWrittenWithoutSpaces(r rune) bool {
	return unicode.In(r, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar, unicode.Tibetan,
		unicode.Han, unicode.Hiragana, unicode.Katakana)
}
