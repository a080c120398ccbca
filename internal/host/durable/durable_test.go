package durable

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

// The package e2e/sync shows that the syncs happen.

func TestAFileIsWrittenInNewFoldersAndKeepsItsMode(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a", "b", "file")
	if err := MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	for _, mode := range []os.FileMode{0o600, 0o400} {
		if err := WriteFile(path, []byte(mode.String()), mode); err != nil {
			t.Fatal(err)
		}
	}

	if text, err := os.ReadFile(path); string(text) != "-r--------" {
		t.Errorf("the file holds %q, %v", text, err)
	}
	if info, err := os.Stat(path); err != nil || info.Mode() != 0o600 {
		t.Errorf("the file is %v, %v", info, err)
	}
}

func TestWhatCannotBeSyncedIsPassedOver(t *testing.T) {
	top := t.TempDir()
	if err := syscall.Mkfifo(filepath.Join(top, "pipe"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink("loop", filepath.Join(top, "loop")); err != nil {
		t.Fatal(err)
	}
	if err := SyncBelow(top, "pipe", "pipe/below", "loop", "deleted/file"); err != nil {
		t.Error(err)
	}
}
