// Package seen keeps an action from doing more than its caller saw.
//
// Whoever acts on a record that was drawn a while ago puts some of its fields, as they were then,
// in the request's Caller. The service calls [Check] with the record as it is now.
package seen

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/agentcoord/coord/internal/text/userjson"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// IsStated reports whether a caller says what it saw. A service need not load a record for any other.
func IsStated(c *coordv1.Caller) bool { return c.GetSeen().GetText() != "" }

// Check refuses a caller that saw the record otherwise than it is now. Only the fields that the caller
// names count, under the keys of [userjson.Snake]. Subject names the record, as in "task 3f9a1c2b".
func Check(c *coordv1.Caller, subject string, record proto.Message) error {
	if !IsStated(c) {
		return nil
	}
	var then, now map[string]any
	if err := json.Unmarshal([]byte(c.GetSeen().GetText()), &then); err != nil {
		return errcode.Invalid.Errorf("what was seen of %s is no JSON object: %w", subject, err)
	}
	if err := json.Unmarshal(userjson.Snake(record), &now); err != nil {
		return err
	}

	changes := changesOf("", then, now)
	if len(changes) == 0 {
		return nil
	}
	return errcode.Conflict.Errorf("%s has changed since you saw it, so nothing was done: %s",
		subject, strings.Join(changes, ", "))
}

// changesOf describes each field of then that has another value in now. Prefix names the object that has them.
func changesOf(prefix string, then, now map[string]any) []string {
	var changes []string
	for _, key := range slices.Sorted(maps.Keys(then)) {
		name := prefix + strings.ReplaceAll(key, "_", " ")
		thenObject, wasObject := then[key].(map[string]any)
		nowObject, isObject := now[key].(map[string]any)
		switch {
		case wasObject && isObject:
			changes = append(changes, changesOf(name+" ", thenObject, nowObject)...)
		case !isSame(then[key], now[key]):
			changes = append(changes, describe(name, now[key]))
		}
	}
	return changes
}

// isSame takes a field that is absent for one that is empty, since the JSON of a record leaves some out.
func isSame(then, now any) bool {
	return reflect.DeepEqual(then, now) || isEmpty(then) && isEmpty(now)
}

func isEmpty(value any) bool { return value == nil || value == "" }

func describe(name string, value any) string {
	if isEmpty(value) {
		return name + " is now empty"
	}
	if text, ok := value.(string); ok {
		return fmt.Sprintf("%s is now %.80q", name, text)
	}
	return name + " is no longer the same"
}
