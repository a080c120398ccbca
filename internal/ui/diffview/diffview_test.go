package diffview_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentcoord/coord/agentsocket"
	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/testenv"
	"github.com/agentcoord/coord/internal/ui/diffview"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

type files = map[string]string

// A change is a task that ann works on, in a real repository with a real daemon.
type change struct {
	*testenv.Env

	t  *testing.T
	id string
}

// begin commits some files, and has ann claim a task.
func begin(t *testing.T, before files) *change {
	t.Parallel()
	c := &change{Env: testenv.New(t), t: t}
	c.commit(before)
	c.Git("checkout", "-q", "-b", "work")
	var task coordv1.Task
	c.JSON(&task, "task", "send", "ann", "Change it")
	c.id = task.GetId()
	c.Run("--as", "ann", "task", "claim", c.id)
	return c
}

func (c *change) commit(written files) {
	for path, content := range written {
		c.Write(path, content)
	}
	c.Git("add", "-A")
	c.Git("commit", "-q", "--allow-empty", "-m", "Work")
}

func (c *change) load(paths ...string) []diffview.File {
	req := &coordv1.DiffWorkRequest{TaskId: c.id, Paths: paths}
	return bustest.Must(diffview.Load(c.t.Context(), c.Client(agentsocket.Options{}).Work(), req)).Files
}

// summary has a line for each file.
func summary(files []diffview.File) string {
	var text strings.Builder
	for _, f := range files {
		fmt.Fprintf(&text, "%q %s hunks=%d %s\n", f.OldPath+">"+f.Path, f.Notes, len(f.Hunks), f.Folded)
	}
	return text.String()
}

// listing has each line of a file with its numbers, and the kinds of its tokens.
func listing(file diffview.File) string {
	var text strings.Builder
	for _, hunk := range file.Hunks {
		for _, line := range hunk.Lines {
			fmt.Fprintf(&text, "%d %d ", line.Old, line.New)
			for _, token := range line.Tokens {
				if token.Kind == "" {
					text.WriteString(token.Text)
				} else {
					fmt.Fprintf(&text, "%s[%s]", token.Kind, token.Text)
				}
			}
			fmt.Fprintf(&text, "|%s\n", line.Ending)
		}
	}
	return text.String()
}

func TestEachSideOfAHunkIsHighlightedByItself(t *testing.T) {
	c := begin(t, files{"a.go": "package a\n/* old\nvar n = 1 */\n"})
	c.commit(files{"a.go": "package a\nvar s = \"<b>\"\nvar n = 1\n"})
	bustest.Equal(t, listing(c.load()[0]), `1 1 keyword[package] a|
2 0 comment[/* old]|
3 0 comment[var n = 1 */]|
0 2 keyword[var] s = string["<b>"]|
0 3 keyword[var] n = number[1]|
`)
}

func TestMinifiedCodeStaysPlain(t *testing.T) {
	c := begin(t, nil)
	minified := strings.Repeat("f(1);", 100)
	c.commit(files{"a.js": minified + "\nf(2);\n"})
	bustest.Equal(t, listing(c.load()[0]), "0 1 "+minified+"|\n0 2 f(number[2]);|\n")
}

func TestLinesKeepTheirText(t *testing.T) {
	c := begin(t, files{"notes": "-- a/b\n"})
	c.commit(files{"notes": "\ufeff++ b/c\r\ndiff --git a/x b/x\nlone\rreturn\ncaf\xe9\n\nend"})
	bustest.Equal(t, listing(c.load()[0]),
		"1 0 -- a/b|\n0 1 \ufeff++ b/c|crlf\n0 2 diff --git a/x b/x|\n0 3 lone\rreturn|\n0 4 caf\ufffd|\n0 5 |\n0 6 end|none\n")
}

func TestEveryKindOfChangeIsNamed(t *testing.T) {
	c := begin(t, files{"gone": "1\n", "old name": "2\n", "run": "3\n", "type": "4\n"})
	c.Git("rm", "-q", "gone", "type")
	c.Git("mv", "old name", "new name")
	bustest.Must(0, os.Chmod(filepath.Join(c.Dir, "run"), 0o700))
	bustest.Must(0, os.Symlink("run", filepath.Join(c.Dir, "type")))
	c.commit(files{"empty": "", "image": "\x00", "odd \"ü\"\n\t.txt": "5\n"})
	bustest.Equal(t, summary(c.load()), `">empty" [new file] hunks=0 
">gone" [deleted file] hunks=1 
">image" [new file] hunks=0 binary
"old name>new name" [] hunks=0 
">odd \"ü\"\n\t.txt" [new file] hunks=1 
">run" [file to executable] hunks=0 
">type" [deleted file new link] hunks=2 
`)
}

func TestLongFilesAreFoldedAndCrowdOutNoShortOne(t *testing.T) {
	c := begin(t, nil)
	c.commit(files{
		"1-huge":  strings.Repeat("a line of text\n", 100_000),
		"2-long":  strings.Repeat("a line\n", 401),
		"3-short": "x" + strings.Repeat("ü", 5000) + "\n",
	})
	all := c.load()
	bustest.Equal(t, summary(all), "\">1-huge\" [] hunks=0 long\n\">2-long\" [] hunks=0 long\n\">3-short\" [new file] hunks=1 \n")
	bustest.Equal(t, all[2].Hunks[0].Lines[0].Cut, 10_001-1999)
	bustest.Equal(t, c.load("1-huge")[0].Folded, diffview.TooLarge)
	bustest.Equal(t, len(c.load("2-long")[0].Hunks[0].Lines), 401)
}

func TestAChangeOfManyFilesIsBounded(t *testing.T) {
	c := begin(t, nil)
	many := files{}
	for i := range 1005 {
		many[fmt.Sprintf("%04d.txt", i)] = fmt.Sprintln(i)
	}
	c.commit(many)
	listed := summary(c.load())
	bustest.Equal(t, strings.Count(listed, "hunks=1"), 50)
	bustest.Equal(t, strings.Count(listed, "long"), 950)
}
