package agent

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestLogIsBounded(t *testing.T) {
	log := &logFile{path: filepath.Join(t.TempDir(), "log"), limit: 10}
	if err := log.open(); err != nil {
		t.Fatal(err)
	}
	defer log.close()
	for _, entry := range []string{"first\n", strings.Repeat("x", 99), "one\n", "two\n"} {
		if _, err := log.Write([]byte(entry)); err != nil {
			t.Fatal(err)
		}
	}
	older, _ := os.ReadFile(log.path + ".1")
	newer, _ := os.ReadFile(log.path)
	if string(older) != "xxxxxxxxxx" || string(newer) != "one\ntwo\n" {
		t.Errorf("got %q and %q", older, newer)
	}
}
