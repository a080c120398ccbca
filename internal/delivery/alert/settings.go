package alert

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/agentcoord/coord/internal/host/durable"
	"github.com/agentcoord/coord/internal/text/textfile"
)

// maxSettingsBytes is the size of the largest settings file that is read.
const maxSettingsBytes = 64 << 10

// Settings say what runs for an alert. The zero value shows a desktop notification.
type Settings struct {
	// Off says to run nothing.
	Off bool `json:"off"`
	// Command is a program and its arguments.
	Command []string `json:"command"`
	// Path is the PATH that it runs with, since the daemon's own is that of whichever
	// process happened to start it.
	Path string `json:"path"`
}

func settingsFile(home string) string { return filepath.Join(home, "alerts.json") }

// Load reads the settings in a state folder. Without a file they are the zero value.
func Load(home string) (Settings, error) {
	var s Settings
	path := settingsFile(home)
	text, err := textfile.Read(path, maxSettingsBytes)
	if err == nil {
		err = json.Unmarshal([]byte(text), &s)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return s, fmt.Errorf(`cannot read %s: %w; replace it with "coord alerts set" or "coord alerts default"`, path, err)
	}
	return s, nil
}

// Save writes the settings, which every workspace of that state folder then uses.
func (s Settings) Save(home string) error {
	data, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		return err
	}
	if err := durable.MkdirAll(home, 0o700); err != nil {
		return err
	}
	if err := durable.WriteFile(settingsFile(home), append(data, '\n'), 0o600); err != nil {
		return err
	}
	return forgetFailure(home) // It was that of another command.
}
