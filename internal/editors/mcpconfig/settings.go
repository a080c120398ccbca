package mcpconfig

import "github.com/agentcoord/coord/internal/editors"

// DecodeSettings reads the text of any settings file, in the syntax that its path says. The result
// is unset if the text is malformed.
func DecodeSettings(path, text string) editors.Value {
	doc, err := decode(&editors.Editor{}, path, text)
	if err != nil || doc.root == nil {
		return editors.Value{}
	}
	return editors.ValueOf(doc.root)
}

// KeysInOrder returns the keys of the table at a path of keys in a text of JSON, as they were written.
func KeysInOrder(text string, keys []string) []string {
	doc, err := decodeJSON(&editors.StrictJSON{}, "", text)
	if err != nil {
		return nil
	}
	return doc.keysInOrder(keys)
}
