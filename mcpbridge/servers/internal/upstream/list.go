package upstream

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// The limits on one list of one server.
const (
	maxPages     = 1000
	maxListBytes = 1 << 20
)

// ErrOverLimit is part of the error for a list that is too long.
var ErrOverLimit = errors.New("over the limit")

// A List is one of the lists that a server can have.
type List struct {
	// Method asks for a page.
	Method string
	// Key is the member of a page that holds the items.
	Key string
}

// Tools returns the definitions on every page of the server's tool list. Apart from those, it
// returns the names of the tools that the protocol has a client leave out, for [ErrInvalidMarks].
func (c *Conn) Tools(ctx context.Context) (usable []json.RawMessage, leftOut []string, _ error) {
	if c.info.Capabilities.Tools == nil {
		return nil, nil, nil
	}
	all, err := c.List(ctx, List{Method: "tools/list", Key: "tools"})
	_, overHTTP := c.transport.(*remote)
	for _, definition := range all {
		if !overHTTP || !hasInvalidMarks(definition) {
			usable = append(usable, definition)
			continue
		}
		var tool struct{ Name string }
		_ = json.Unmarshal(definition, &tool) // A tool with no name is reported without one.
		leftOut = append(leftOut, tool.Name)
	}
	return usable, leftOut, err
}

// List returns the items on every page of a list. With [ErrOverLimit], it returns those
// that are within the limit.
func (c *Conn) List(ctx context.Context, list List) ([]json.RawMessage, error) {
	var all []json.RawMessage
	var cursor *string
	size := 0
	for range maxPages {
		items, next, err := c.listPage(ctx, list, cursor)

		// An empty cursor is one like any other, but some servers end a list with it. Sent
		// back to them, it brings an error or a page that they have given already.
		if cursor != nil && *cursor == "" && (IsServerError(err) || err == nil && bringsNothingNew(items, all)) {
			return all, nil
		}
		if err != nil {
			return nil, fmt.Errorf("listing its %s: %w", list.Key, err)
		}

		for _, item := range items {
			size += len(item)
			if size > maxListBytes {
				return all, fmt.Errorf("its list of %s is %w of %d MiB", list.Key, ErrOverLimit, maxListBytes>>20)
			}
			all = append(all, item)
		}
		if next == nil {
			return all, nil
		}
		cursor = next
	}
	return all, fmt.Errorf("its list of %s is %w of %d pages", list.Key, ErrOverLimit, maxPages)
}

// listPage returns the page at a cursor, or for nil the first. Next is nil on the last page.
func (c *Conn) listPage(ctx context.Context, list List, cursor *string) (items []json.RawMessage, next *string, _ error) {
	params := map[string]any{}
	if cursor != nil {
		params["cursor"] = *cursor
	}
	result, err := c.request(ctx, list.Method, params, nil)
	if err != nil {
		return nil, nil, err
	}

	var page map[string]json.RawMessage
	err = json.Unmarshal(result, &page)
	if text := page[list.Key]; err == nil && text != nil {
		err = json.Unmarshal(text, &items)
	}
	if text := page["nextCursor"]; err == nil && text != nil {
		err = json.Unmarshal(text, &next)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("its answer to %s is not a list of %s", list.Method, list.Key)
	}
	return items, next, nil
}

// bringsNothingNew reports whether a page is empty, or begins with an item that is known.
func bringsNothingNew(page, known []json.RawMessage) bool {
	return len(page) == 0 || slices.ContainsFunc(known, func(item json.RawMessage) bool { return bytes.Equal(item, page[0]) })
}
