// Package textfile is the one place that reads a file that a user wrote.
//
// Text is UTF-8, unless a byte order mark says that it is UTF-16. Any kind of
// line end reads as LF. A changed text can be written back in the form in which
// it was saved, and no read hangs on a pipe or a device.
//
// It also reads large files a line at a time, and the variables of a .env file.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The reasons for which bytes are not taken as text.
var (
	ErrBinary  = errors.New("not a text file (it holds NUL characters); save it as UTF-8")
	ErrInvalid = errors.New("not valid UTF-8; save it as UTF-8")
)

// The byte order mark, as UTF-8 and as the two kinds of UTF-16 spell it.
const (
	byteOrderMark    = "\ufeff"
	littleEndianMark = "\xff\xfe"
	bigEndianMark    = "\xfe\xff"
)

// Text is the content of a file that may hold invalid bytes.
type Text struct {
	// Content is valid UTF-8 with LF line ends and no byte order mark.
	Content string
	// Replaced is set if Content has U+FFFD in the place of invalid bytes. It is
	// an [ErrInvalid] that names the line of the first.
	Replaced error
}

// IsUTF16 reports whether raw starts with the byte order mark of UTF-16.
func IsUTF16(raw []byte) bool {
	return bytes.HasPrefix(raw, []byte(littleEndianMark)) || bytes.HasPrefix(raw, []byte(bigEndianMark))
}

// Decode returns raw as UTF-8 with LF line ends and no byte order mark. It
// refuses invalid bytes with an [ErrInvalid] that names their line.
func Decode(raw []byte) (string, error) {
	text, err := DecodeLossy(raw)
	if err != nil {
		return "", err
	}
	if text.Replaced != nil {
		return "", text.Replaced
	}
	return text.Content, nil
}

// DecodeLossy is [Decode] for a file that editors load in spite of invalid
// bytes. The caller must tell the user of [Text.Replaced].
func DecodeLossy(raw []byte) (Text, error) {
	characters := toUTF8(raw)
	if strings.ContainsRune(characters, 0) {
		return Text{}, ErrBinary
	}
	// A tool that adds a byte order mark may not look for another.
	content := unifyNewlines(strings.TrimLeft(characters, byteOrderMark))
	return Text{Content: content, Replaced: findReplaced(raw, characters)}, nil
}

// DecodeVerbatim is [Decode] for text whose line ends must stay as they are.
func DecodeVerbatim(raw []byte) (string, error) {
	characters := toUTF8(raw)
	if err := findReplaced(raw, characters); err != nil {
		return "", err
	}
	return characters, nil
}

// NewReader reads r as UTF-8 without a byte order mark. It passes invalid UTF-8
// on, for the caller to refuse or to mark.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// toUTF8 decodes raw, and puts U+FFFD in the place of what is invalid.
func toUTF8(raw []byte) string {
	if utf8.Valid(raw) { // This only saves time.
		return strings.TrimPrefix(string(raw), byteOrderMark)
	}
	// BOMOverride passes on unchecked what follows the mark of UTF-8.
	decoder := transform.Chain(unicode.BOMOverride(transform.Nop), unicode.UTF8.NewDecoder())
	decoded, _, _ := transform.Bytes(decoder, raw) // These decoders replace, and never fail.
	return string(decoded)
}

// findReplaced returns an [ErrInvalid] if the decoder has put a U+FFFD into characters.
// Raw may hold that character itself, and then encoding them again gives raw back.
func findReplaced(raw []byte, characters string) error {
	if !strings.Contains(characters, string(utf8.RuneError)) {
		return nil
	}
	again := encodeLike(raw, characters)
	if bytes.Equal(again, raw) {
		return nil
	}

	same := 0
	for same < len(raw) && same < len(again) && raw[same] == again[same] {
		same++
	}
	line := 1 + strings.Count(unifyNewlines(toUTF8(raw[:same])), "\n")
	return fmt.Errorf("line %d: %w", line, ErrInvalid)
}

// unifyNewlines turns each line end into one LF.
func unifyNewlines(text string) string {
	if !strings.Contains(text, "\r") {
		return text
	}
	var unified strings.Builder
	unified.Grow(len(text))
	for line, end := range splitLines(text) {
		unified.WriteString(line)
		if end != "" {
			unified.WriteByte('\n')
		}
	}
	return unified.String()
}
