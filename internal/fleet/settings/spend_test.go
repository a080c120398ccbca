package settings_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/fleet/settings"
)

func folderWithSettings(t *testing.T, text string) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, settings.FileName), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestPricesAsPeopleSaveThem(t *testing.T) {
	for _, text := range []string{
		"[prices.\"big-4.5\"]\ninput = 3\ncache_read = 0.3\n",
		"\ufeff# Ours\r\n[Prices.'big-4.5']\r\nInput = 3.0 # a million\r\nCACHE_READ = 3e-1\r\n[fleet]\r\nnonsense = 1",
		"[prices]\n\"big-4.5\" = { input = 3, cache_read = 0.3 }\n",
	} {
		prices, err := settings.ReadPrices(t.Context(), folderWithSettings(t, text))
		if err != nil || len(prices) != 1 {
			t.Fatalf("%q: got %v, %v", text, prices, err)
		}
		if p := prices[0]; p.GetModel() != "big-4.5" || p.GetInput() != 3 || p.GetCacheRead() != 0.3 || p.Output != nil {
			t.Errorf("%q: got %v", text, p)
		}
	}
}

func TestAMistakeInPricesIsNamed(t *testing.T) {
	for text, says := range map[string]string{
		"[prices.big]\ninptu = 3":                        `did you mean "input"`,
		"[prices.big-4.5]\ninput = 3":                    `[prices."MODEL"]`,
		"[prices.big]\ninput = '$3'":                     "line 2: the value is of the wrong type; input takes a number",
		"[price.big]\ninput = 3":                         `did you mean "prices"`,
		"[prices]\nbig = 3":                              "line 2",
		"[prices.big]\ninput = -3":                       "from 0 to",
		"[prices.big]\noutput = nan":                     "from 0 to",
		"[prices.'*-mini']\ninput = 3":                   "can only end",
		"[prices.big]\ninput = 3\n[prices.BIG]\ninput=4": "two prices",
	} {
		if _, err := settings.ReadPrices(t.Context(), folderWithSettings(t, text)); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%q: got %v, want %q", text, err, says)
		}
	}
}

func TestOnlyAFileWithABudgetMustBeRight(t *testing.T) {
	for _, c := range []struct {
		text    string
		want    settings.Budgets
		isWrong bool
	}{
		{text: "[fleet]\nmax_task_tokens = 5_000\nmax_daily_tokens = 9", want: settings.Budgets{Task: 5000, Daily: 9}},
		{text: "[fleet\nmax_agents ="},
		{text: "[fleet\nmax_daily_tokens = 9", isWrong: true},
		{text: "[fleet]\nmax_daily_token = 9", isWrong: true},
		{text: "max_daily_tokens = 9\n[fleet]", isWrong: true},
		{text: "[land]\nmax_daily_tokens = 9", isWrong: true},
		{text: "[fleet]\nsetup = 'echo $NPM_TOKEN'\nnonsense = 1"},
		{text: "[fleet]\nmax_dayly_tokens = 9", isWrong: true},
	} {
		got, err := settings.ReadBudgets(t.Context(), folderWithSettings(t, c.text))
		if got != c.want || (err != nil) != c.isWrong {
			t.Errorf("%q: got %v, %v", c.text, got, err)
		}
	}
}
