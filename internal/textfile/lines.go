package textfile

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Lines reads a file that may be too large to hold, one line at a time. A byte
// order mark, UTF-16 that has one, and CRs before a line's end make no difference.
type Lines struct {
	r      *bufio.Reader
	limit  int
	line   []byte
	number int
}

// NewLines returns a reader of lines of up to limit bytes.
func NewLines(r io.Reader, limit int) *Lines {
	return &Lines{r: bufio.NewReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop))), limit: limit}
}

// Next returns the next line that is not blank, without its outer spaces, or
// [io.EOF]. The bytes last until the next call. A line over the limit is an
// [ErrTooLarge], after which reading can go on.
func (l *Lines) Next() ([]byte, error) {
	for {
		l.number++
		err := l.read()
		switch line := bytes.TrimSpace(l.line); {
		case err != nil && !errors.Is(err, io.EOF):
			return nil, err
		case len(l.line) > l.limit:
			return nil, ErrTooLarge
		case len(line) > 0:
			return line, nil
		case err != nil:
			return nil, err
		}
	}
}

// Number is that of the line that Next last came to, from 1.
func (l *Lines) Number() int { return l.number }

func (l *Lines) read() error {
	l.line = l.line[:0]
	for {
		part, err := l.r.ReadSlice('\n')
		if len(l.line) <= l.limit {
			l.line = append(l.line, part...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
}
