package meter

import (
	"bufio"
	"bytes"
	"errors"

	"github.com/agentcoord/coord/internal/editors"
)

const (
	// maxString and maxArray are the sizes in bytes from which an outline leaves those empty.
	maxString = 1 << 10
	maxArray  = 16 << 10
	// A line whose outline exceeds one of these cannot be read.
	maxOutline = 1 << 20
	maxDepth   = 1000
)

var errNoObject = errors.New("the line is no JSON object")

// An outline is a line of JSON with its long strings and arrays left empty. Those are nearly all
// of a transcript, and have none of its counts. So an outline is quick to decode, and takes
// little memory however long its line is.
type outline struct {
	kept []byte
	// depth is how many objects and arrays are open.
	depth    int
	tooLarge bool

	inString bool
	// escaped says that the string's next byte follows a backslash.
	escaped bool
	text    value

	// array is the outermost open array, and arrayDepth the depth inside that, or 0 if there is none.
	array      value
	arrayDepth int
}

// A value is a string or an array that has begun.
type value struct {
	// start is where its content begins in the outline.
	start int
	// isLong says that its content is being left out.
	isLong bool
}

// readFrom makes o the outline of the next line, and returns that line's size.
// The error is [io.EOF] if no line feed ends it.
func (o *outline) readFrom(r *bufio.Reader) (size int64, err error) {
	*o = outline{kept: o.kept[:0]}
	for {
		piece, err := r.ReadSlice('\n')
		size += int64(len(piece))
		for len(piece) > 0 {
			if o.inString {
				piece = o.takeString(piece)
			} else {
				piece = o.takeStructure(piece)
			}
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			o.kept = append(o.kept[:0], bytes.TrimSpace(bytes.TrimPrefix(o.kept, []byte("\ufeff")))...)
			return size, err
		}
	}
}

// takeStructure takes the bytes up to the next quote or bracket, and returns the rest.
func (o *outline) takeStructure(p []byte) (rest []byte) {
	for i, c := range p {
		switch c {
		case '"':
			o.keep(p[:i+1])
			o.inString = true
			o.text = value{start: len(o.kept)}
		case '{', '[':
			o.keep(p[:i+1])
			o.depth++
			o.tooLarge = o.tooLarge || o.depth > maxDepth
			if c == '[' && o.arrayDepth == 0 {
				o.arrayDepth = o.depth
				o.array = value{start: len(o.kept)}
			}
		case '}', ']':
			o.keep(p[:i])
			if o.depth == o.arrayDepth {
				o.arrayDepth = 0
				o.array = value{}
			}
			o.depth--
			o.keep(p[i : i+1])
		default:
			continue
		}
		return p[i+1:]
	}
	o.keep(p)
	return nil
}

// takeString takes the bytes up to the end of a string, and returns the rest.
func (o *outline) takeString(p []byte) (rest []byte) {
	end := o.findClosingQuote(p)
	content := p[:end]
	if !o.array.isLong && len(o.kept)-o.text.start+len(content) > maxString {
		o.leaveOut(&o.text)
	}
	if !o.text.isLong {
		o.keep(content)
	}
	if end == len(p) {
		return nil
	}
	o.inString = false
	o.keep(p[end : end+1])
	return p[end+1:]
}

// findClosingQuote returns the index of the first quote that is not escaped, or len(p).
func (o *outline) findClosingQuote(p []byte) int {
	from := 0
	if o.escaped {
		from = 1
	}
	for {
		end := len(p)
		if i := bytes.IndexByte(p[from:], '"'); i >= 0 {
			end = from + i
		}
		backslashes := 0
		for end-backslashes > from && p[end-backslashes-1] == '\\' {
			backslashes++
		}
		o.escaped = backslashes%2 == 1
		if end == len(p) || !o.escaped {
			return end
		}
		from = end + 1
	}
}

// keep adds bytes to the outline, unless they are in a long array.
func (o *outline) keep(p []byte) {
	switch size := len(o.kept) + len(p); {
	case o.array.isLong:
	case o.arrayDepth != 0 && size-o.array.start > maxArray:
		o.leaveOut(&o.array)
	case size > maxOutline:
		o.tooLarge = true
	default:
		o.kept = append(o.kept, p...)
	}
}

func (o *outline) leaveOut(v *value) {
	o.kept = o.kept[:v.start]
	v.isLong = true
}

func (o *outline) isBlank() bool { return len(o.kept) == 0 && !o.tooLarge }

// isObject reports whether the line looks like one whole object. Only a decoder can be sure.
func (o *outline) isObject() bool {
	isClosed := o.depth == 0 && !o.inString && !o.tooLarge
	return isClosed && bytes.HasPrefix(o.kept, []byte("{")) && bytes.HasSuffix(o.kept, []byte("}"))
}

// responses returns those that the line records.
func (o *outline) responses(format editors.UsageFormat) ([]editors.Response, error) {
	switch {
	case o.isBlank():
		return nil, nil
	case !o.isObject():
		return nil, errNoObject
	}
	return format.ReadLine(o.kept)
}
