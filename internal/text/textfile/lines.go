package textfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"
)

// Lines reads a file that may be too large to hold, one line at a time. A byte
// order mark, UTF-16 that has one, and CRs before a line's end make no difference.
type Lines struct {
	r      *bufio.Reader
	utf16  bool
	limit  int
	line   []byte
	number int
	// midLine is set if the last line was refused before its end had been read.
	midLine bool
}

// NewLines returns a reader of lines of up to limit bytes.
func NewLines(r io.Reader, limit int) *Lines {
	source := bufio.NewReader(r)
	mark, _ := source.Peek(2) // The first read of a line meets the same end or error.
	return &Lines{
		r:     bufio.NewReader(NewReader(source)),
		utf16: IsUTF16(mark),
		limit: limit,
	}
}

// Next returns the next line that is not blank, without its outer spaces, or
// [io.EOF]. The bytes last until the next call. A line over the limit is an
// [ErrTooLarge] as soon as that shows, after which reading can go on.
//
// Invalid UTF-8 is passed on for the caller to refuse. The decoder of UTF-16 hides
// invalid input behind U+FFFD, so there a line that has one is an [ErrInvalid].
func (l *Lines) Next() ([]byte, error) {
	if err := l.skipRestOfLine(); err != nil {
		return nil, err
	}
	for {
		l.number++
		err := l.readLine()
		line := bytes.TrimSpace(l.line)
		switch {
		case err != nil && !errors.Is(err, io.EOF):
			return nil, err
		case len(line) > l.limit:
			return nil, ErrTooLarge
		case l.utf16 && bytes.ContainsRune(line, utf8.RuneError):
			return nil, fmt.Errorf("line %d: %w", l.number, ErrInvalid)
		case len(line) > 0:
			return line, nil
		case err != nil:
			return nil, err
		}
	}
}

// Number returns the number of the line that Next last came to, counted from 1.
func (l *Lines) Number() int { return l.number }

// skipRestOfLine discards what is left of a line that was too long.
func (l *Lines) skipRestOfLine() error {
	for l.midLine {
		_, err := l.r.ReadSlice('\n')
		if !errors.Is(err, bufio.ErrBufferFull) {
			l.midLine = false
			return err
		}
	}
	return nil
}

// readLine reads the next line into l.line. It stops early if that is over the limit.
func (l *Lines) readLine() error {
	l.line = l.line[:0]
	for {
		part, err := l.r.ReadSlice('\n')
		l.line = append(l.line, part...)
		if !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
		// The last byte may be the CR of the line's end, which does not count.
		if len(l.line) > l.limit+len("\r") {
			l.midLine = true
			return ErrTooLarge
		}
	}
}
