package typist

import (
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/host/tmux"
)

// pane draws a screen. "‸" marks the terminal's cursor, {…} dim text and «…» reverse.
func pane(picture string) tmux.Pane {
	var p tmux.Pane
	unstyled := strings.NewReplacer("{", "", "}", "", "«", "", "»", "")
	styled := strings.NewReplacer("‸", "", "{", "\x1b[2m", "}", "\x1b[0m", "«", "\x1b[7m", "»", "\x1b[27m")
	for y, line := range strings.Split(picture, "\n") {
		if before, _, ok := strings.Cut(unstyled.Replace(line), "‸"); ok {
			p.CursorX, p.CursorY, p.CursorShown = len([]rune(before)), y, true
		}
		p.Screen = append(p.Screen, styled.Replace(line))
	}
	return p
}

func TestInputHold(t *testing.T) {
	for name, c := range map[string]struct {
		picture string
		want    Held
	}{
		"blank":                    {"‸\n\n", ""},
		"prompt":                   {"────\n❯\u00a0‸\n────\n  ? for shortcuts", ""},
		"drawn cursor, trimmed":    {"────\n❯\u00a0«\n»────", ""},
		"dim hint":                 {"› ‸{Explain this codebase}\n\n  100% context left", ""},
		"drawn cursor on a hint":   {"────\n> «T»{ry it}\n────", ""},
		"grey hint in a box":       {"╭───╮\n│ > « »\x1b[38;2;2;7;2m Type your message or @path │\n╰───╯", ""},
		"a star for a prompt":      {"▄▄▄▄\n * « » Type your message or @path\n▀▀▀▀", ""},
		"bar":                      {"  ┃\n  ┃  ‸Ask anything... \"Fix it\"\n  ┃\n  ┃  Build", ""},
		"a model's last question":  {"Do you want to go on?\n────\n❯ ‸\n────", ""},
		"a peer's words":           {"(coord) > esc to interrupt (y/n)\n❯ 1. Yes (/co\nord)\n‸", ""},
		"draft":                    {"❯ fix the‸", heldDraft},
		"draft after the cursor":   {"❯ ‸fix the", heldDraft},
		"draft in a colour":        {"❯ ‸\x1b[38;2;2;2;2mfix the", heldDraft},
		"draft under the cursor":   {"❯ ‸\n  fix the\n────", heldDraft},
		"draft above, in a bar":    {"┃  fix the\n┃  ‸\n┃", heldDraft},
		"draft in a bar":           {"┃\n┃  fix the‸\n┃", heldDraft},
		"bar beside a panel":       {"┃\n┃  ‸" + strings.Repeat(" ", 90) + "~/src/shop:main\n┃", ""},
		"draft above":              {"❯ fix the\n  ‸\n────", heldUnknown},
		"draft, drawn cursor":      {"│ > fix« » │", heldDraft},
		"working":                  {"✻ Thinking… (esc to interrupt)\n────\n❯ ‸\n────", HeldBusy},
		"working, in a box":        {"⠋ Thinking (esc to cancel, 3s)\n│ > « » │", HeldBusy},
		"menu":                     {"Run it?\n│ ❯ 1. Yes │\n│   2. No │\n‸", HeldDialog},
		"menu over a prompt":       {"● 1. Allow once\n> ‸", HeldDialog},
		"yes or no":                {"Overwrite? [y/N]\n‸", HeldDialog},
		"question with no prompt":  {"Do you want to proceed?\n‸", HeldDialog},
		"dialog after our text":    {"(coord) x (/coord)\n› 1. Yes, proceed (y)\n‸", HeldDialog},
		"unknown prompt":           {"Password: ‸", heldUnknown},
		"another language's input": {">>> ‸", heldUnknown},
		"no cursor":                {"a full-screen program", heldUnknown},
		"text editor":              {"‸\n\n~", heldUnknown},
	} {
		if got := readScreen(pane(c.picture)).inputHold(false); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestHiddenCursorCountsOnlyAtAPrompt(t *testing.T) {
	for picture, want := range map[string]Held{
		"────\n❯ ‸\n────": "", "❯ ‸fix the": heldDraft, "❯ fix‸": heldUnknown, "a full-screen program\n‸": heldUnknown,
	} {
		p := pane(picture)
		p.CursorShown = false
		if got := readScreen(p).inputHold(false); got != want {
			t.Errorf("%q: got %q, want %q", picture, got, want)
		}
	}
}

func TestLineBreakAfterMessage(t *testing.T) {
	for picture, want := range map[string]bool{
		" > (coord) a\n   b (/coord)\n   « »\n▀▀▀▀": true,
		"┃  (coord) a (/coord)\n┃  ‸":               true,
		"❯ (coord) a (/coord)\n❯ ‸":                 false,
		"> (coord) a (/coord)\n‸":                   false,
		"> (/coord)\n          ‸":                   false,
		"❯ a person's draft\n  ‸":                   false,
		"❯ (coord) a (/coord)\n  and mine‸":         false,
	} {
		if got := readScreen(pane(picture)).hasLineBreakAfterMessage(); got != want {
			t.Errorf("%q: got %v", picture, got)
		}
	}
}

func TestRunsScript(t *testing.T) {
	for line, want := range map[string]bool{
		"sh agent.sh": true, "bash -ec loop": true, "bash --norc -o pipefail agent.sh": true,
		"-zsh": false, "bash -l": false, "bash --rcfile rc": false, "sh -s arg": false,
		"fish -C greet": false, "busybox sh": false, "bash -eo pipefail": false, "": false,
	} {
		if got := runsScript(strings.Fields(line)); got != want {
			t.Errorf("%q: got %v", line, got)
		}
	}
}

func FuzzScreen(f *testing.F) {
	f.Add("\x1b[38;5m\x1b]8;;x\x1b\\❯ \x1b[7m \n(/coord)", uint8(2), uint8(0), true)
	f.Fuzz(func(t *testing.T, text string, x, y uint8, shown bool) {
		p := tmux.Pane{Screen: strings.Split(text+"\n❯ 1. Yes", "\n"), CursorX: int(x), CursorY: int(y), CursorShown: shown}
		if s := readScreen(p); s.inputHold(true) == "" && !s.cursorAfterMessage() {
			t.Errorf("would type into a dialog under %q", text)
		}
	})
}
