package diffview

import (
	"context"
	"strings"

	"github.com/alecthomas/chroma/v3"
)

// maxTokens is the most that a line has. Minified code has far more, and each is an element of the page.
const maxTokens = 60

// A Token is a piece of a line that has one colour.
type Token struct {
	// Kind is keyword, type, name, string, number or comment. It is empty for plain text.
	Kind string `json:"kind,omitempty"`
	Text string `json:"text"`
}

// highlight splits consecutive lines into tokens. A line stays plain unless its tokens add up to
// exactly its text, so no lexer can change what a reviewer reads.
func highlight(ctx context.Context, lexer chroma.Lexer, lines []*Line) {
	if lexer == nil || len(lines) == 0 || ctx.Err() != nil {
		return
	}
	var source strings.Builder
	for _, line := range lines {
		source.WriteString(line.text + "\n")
	}
	for i, tokens := range tokenize(ctx, lexer, source.String()) {
		if i < len(lines) && len(tokens) <= maxTokens && textOf(tokens) == lines[i].text {
			lines[i].Tokens = tokens
		}
	}
}

// tokenize returns the tokens of each line, as far as it gets.
func tokenize(ctx context.Context, lexer chroma.Lexer, source string) (lines [][]Token) {
	// A lexer panics when one of its patterns runs out of time.
	defer func() { _ = recover() }()

	tokens, err := lexer.Tokenise(&chroma.TokeniseOptions{State: "root"}, source)
	if err != nil {
		return nil
	}
	var line []Token
	for token := range tokens {
		if ctx.Err() != nil {
			break
		}
		for piece := range strings.Lines(token.Value) {
			text, endsLine := strings.CutSuffix(piece, "\n")
			line = appendToken(line, Token{Kind: kindOfToken(token.Type), Text: text})
			if endsLine {
				lines = append(lines, line)
				line = nil
			}
		}
	}
	return lines
}

// appendToken joins neighbours of one kind, so that the page has fewer elements to draw.
func appendToken(tokens []Token, next Token) []Token {
	last := len(tokens) - 1
	switch {
	case next.Text == "":
		return tokens
	case last >= 0 && tokens[last].Kind == next.Kind:
		tokens[last].Text += next.Text
		return tokens
	default:
		return append(tokens, next)
	}
}

func textOf(tokens []Token) string {
	var text strings.Builder
	for _, token := range tokens {
		text.WriteString(token.Text)
	}
	return text.String()
}

// kindOfToken sorts a lexer's many types into the few that the page colours.
func kindOfToken(t chroma.TokenType) string {
	switch {
	case t == chroma.KeywordType, t == chroma.NameClass, t.InSubCategory(chroma.NameBuiltin):
		return "type"
	case t.InCategory(chroma.Keyword), t == chroma.OperatorWord, t.InSubCategory(chroma.CommentPreproc):
		return "keyword"
	case t.InSubCategory(chroma.NameFunction), t == chroma.NameTag, t == chroma.NameAttribute,
		t == chroma.NameDecorator, t == chroma.GenericHeading, t == chroma.GenericSubheading:
		return "name"
	case t.InSubCategory(chroma.LiteralString):
		return "string"
	case t.InSubCategory(chroma.LiteralNumber):
		return "number"
	case t.InCategory(chroma.Comment):
		return "comment"
	default:
		return ""
	}
}
