package git

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestSafeDirectoriesComeFromWhereverTheUserKeepsThem(t *testing.T) {
	config := t.TempDir()
	if err := os.Mkdir(filepath.Join(config, "git"), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(config, "git", "config"), []byte("[safe]\ndirectory = /a b\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	got := configuredSafeDirectories(t.Context(), []string{
		"HOME=" + t.TempDir(), "XDG_CONFIG_HOME=" + config, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_CONFIG_COUNT=2",
		"GIT_CONFIG_KEY_0=safe.directory", "GIT_CONFIG_VALUE_0=/c",
		"GIT_CONFIG_KEY_1=core.fsmonitor", "GIT_CONFIG_VALUE_1=false",
	})
	if want := []string{"safe.directory=/a b", "safe.directory=/c"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnotherUsersCheckoutIsListedOnlyIfItIsSafe(t *testing.T) {
	repo := Repo{Root: t.TempDir(), Home: t.TempDir()}
	if _, err := Inherit(repo.Root).Run(t.Context(), "init"); err != nil {
		t.Fatal(err)
	}
	if err := os.Chown(repo.Root, os.Getuid()+1, -1); err != nil {
		t.Skip("only root can give a folder away:", err)
	}
	t.Setenv("HOME", repo.Home)
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("GIT_CONFIG_COUNT", "0")
	all := func([]byte) bool { return true }
	if _, err := repo.List(t.Context(), all, nil); err == nil {
		t.Skip("this system's config calls every folder safe")
	}

	t.Setenv("GIT_CONFIG_COUNT", "1")
	t.Setenv("GIT_CONFIG_KEY_0", "safe.directory")
	t.Setenv("GIT_CONFIG_VALUE_0", repo.Root)
	if _, err := repo.List(t.Context(), all, nil); err != nil {
		t.Error(err)
	}
}
