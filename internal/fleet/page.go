package fleet

import (
	"cmp"
	"strings"

	"github.com/agentcoord/coord/proto/errcode"
)

const (
	maxPageSize = 100
	// pageBytes keeps a page's texts within what one RPC carries.
	pageBytes = 3 << 20
)

// Page is a stretch of a list.
type Page struct {
	Number, Size int32 // Number counts from 1
}

func newPage(number, size, defaultSize int32) (Page, error) {
	p := Page{Number: cmp.Or(number, 1), Size: cmp.Or(size, defaultSize)}
	if p.Number < 1 || p.Size < 1 || p.Size > maxPageSize {
		return p, errcode.Invalid.Errorf("the page must be 1 or more, and the page size from 1 to %d", maxPageSize)
	}
	return p, nil
}

// Offset is how many items come before the page.
func (p Page) Offset() int64 { return int64(p.Number-1) * int64(p.Size) }

// Slice returns the items of a whole list that are on a page.
func Slice[T any](all []T, p Page) []T {
	first := min(p.Offset(), int64(len(all)))
	return all[first:min(first+int64(p.Size), int64(len(all)))]
}

func (p Page) count(total int) int32 { return (int32(total) + p.Size - 1) / p.Size }

// clip cuts a text to its share of the page.
func (p Page) clip(text string) string { return Clip(text, pageBytes/int(p.Size)) }

// Clip cuts a text that is over limit bytes, and shows that it did.
func Clip(text string, limit int) string {
	if len(text) > limit {
		text = text[:limit] + "…"
	}
	return strings.ToValidUTF8(text, "")
}
