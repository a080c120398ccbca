package alert

// This file keeps why the latest alert was not delivered, since no alert can say so.

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/agentcoord/coord/internal/text/scrub"
)

func failureFile(home string) string { return filepath.Join(home, "alert-failure") }

// Deliver shows n as the settings in a state folder say, and keeps the outcome for [LastFailure].
// It reads the settings each time, so that a change of them needs no restart.
func Deliver(ctx context.Context, home string, n Notification) error {
	settings, err := Load(home)
	if err == nil {
		err = settings.Show(ctx, n)
	}
	switch {
	case err == nil:
		return forgetFailure(home)
	case ctx.Err() != nil:
		return err // The command was cut short, and has not failed.
	}
	return errors.Join(err, keepFailure(home, err))
}

// LastFailure returns why the latest alert was not delivered, or "" if it was.
func LastFailure(home string) string {
	text, _ := os.ReadFile(failureFile(home))
	return string(text)
}

func keepFailure(home string, failure error) error {
	if err := os.MkdirAll(home, 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(failureFile(home), []byte(scrub.Text(failure.Error())), 0o600)
}

func forgetFailure(home string) error {
	if err := os.Remove(failureFile(home)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
