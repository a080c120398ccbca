// Package textfile is the one place that reads a file that a user wrote.
//
// It makes a file as people really save it (with a byte order mark, as UTF-16,
// with CRLF or doubled CRs) read like a clean one, remembers that form so that
// the file can be written back in it, and never hangs on a pipe or a device.
package textfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// ErrBinary reports bytes that are not text in any encoding that is read here.
var ErrBinary = errors.New("not a text file (it holds NUL characters); save it as UTF-8")

// Encoding is the form in which a text was saved. The zero value is UTF-8 with
// no byte order mark and LF line ends.
type Encoding struct {
	bom     bool
	utf16   binary.AppendByteOrder // nil for an 8-bit encoding
	ansi    bool                   // Windows-1252
	newline string                 // empty for LF
}

const byteOrderMark = "\ufeff"

// Decode returns raw as valid UTF-8 with LF line ends and no byte order mark.
// Bytes that are neither UTF-8 nor UTF-16 are taken as Windows-1252, which loses none.
func Decode(raw []byte) (string, Encoding, error) {
	raw, marked := bytes.CutPrefix(raw, []byte(byteOrderMark))
	text, enc := decodeCharacters(raw)
	enc.bom = marked || strings.HasPrefix(text, byteOrderMark)
	text = strings.TrimLeft(text, byteOrderMark) // a tool that adds one may not look for another
	if strings.ContainsRune(text, 0) {
		return "", Encoding{}, ErrBinary
	}
	text, enc.newline = unifyNewlines(text)
	return text, enc, nil
}

// Marked reports whether raw begins with the byte order mark of UTF-8 or UTF-16.
func Marked(raw []byte) bool {
	return slices.ContainsFunc([]string{byteOrderMark, "\xff\xfe", "\xfe\xff"}, func(mark string) bool { return bytes.HasPrefix(raw, []byte(mark)) })
}

// Encode is the inverse of [Decode]. A file with mixed line ends gets its first
// kind throughout, and Windows-1252 gives way to UTF-8 if it cannot hold the text.
func (e Encoding) Encode(text string) []byte {
	if e.newline != "" {
		text = strings.ReplaceAll(text, "\n", e.newline)
	}
	mark := ""
	if e.bom {
		mark = byteOrderMark
	}
	if e.utf16 != nil {
		var raw []byte
		for _, unit := range utf16.Encode([]rune(mark + text)) {
			raw = e.utf16.AppendUint16(raw, unit)
		}
		return raw
	}
	if e.ansi {
		if raw, fits := encodeANSI(text); fits {
			return append([]byte(mark), raw...)
		}
	}
	return []byte(mark + text)
}

func decodeCharacters(raw []byte) (string, Encoding) {
	// Without a mark, UTF-16 shows by the zero half of a first ASCII character.
	even := len(raw) >= 2 && len(raw)%2 == 0
	switch {
	case bytes.HasPrefix(raw, []byte{0xff, 0xfe}), even && raw[0] != 0 && raw[1] == 0:
		return decodeUTF16(raw, binary.LittleEndian), Encoding{utf16: binary.LittleEndian}
	case bytes.HasPrefix(raw, []byte{0xfe, 0xff}), even && raw[0] == 0 && raw[1] != 0:
		return decodeUTF16(raw, binary.BigEndian), Encoding{utf16: binary.BigEndian}
	case utf8.Valid(raw):
		return string(raw), Encoding{}
	}
	var text strings.Builder
	for _, b := range raw {
		text.WriteRune(ansiRune(b))
	}
	return text.String(), Encoding{ansi: true}
}

// ansiRune reads the five bytes that Windows-1252 leaves out as Windows does.
func ansiRune(b byte) rune {
	if r := charmap.Windows1252.DecodeByte(b); r != utf8.RuneError {
		return r
	}
	return rune(b)
}

func encodeANSI(text string) (raw []byte, fits bool) {
	for _, r := range text {
		b, known := charmap.Windows1252.EncodeRune(r)
		if !known {
			b = byte(r) //nolint:gosec // checked below
		}
		if ansiRune(b) != r {
			return nil, false
		}
		raw = append(raw, b)
	}
	return raw, true
}

func decodeUTF16(raw []byte, order binary.ByteOrder) string {
	units := make([]uint16, len(raw)/2)
	for i := range units {
		units[i] = order.Uint16(raw[2*i:])
	}
	return string(utf16.Decode(units))
}

// unifyNewlines turns any run of CRs before an LF, and each lone CR, into one
// LF. It also returns the first line end, unless that is a plain LF.
func unifyNewlines(text string) (unified, first string) {
	if !strings.Contains(text, "\r") {
		return text, ""
	}
	var b strings.Builder
	b.Grow(len(text))
	for {
		i := strings.IndexAny(text, "\r\n")
		if i < 0 {
			break
		}
		rest := strings.TrimLeft(text[i:], "\r")
		end, lines := "\r", len(text)-i-len(rest)
		if after, ok := strings.CutPrefix(rest, "\n"); ok {
			end, lines, rest = text[i:len(text)-len(after)], 1, after
		}
		if first == "" {
			first = end
		}
		b.WriteString(text[:i])
		b.WriteString(strings.Repeat("\n", lines))
		text = rest
	}
	if first == "\n" {
		first = ""
	}
	return b.String() + text, first
}
