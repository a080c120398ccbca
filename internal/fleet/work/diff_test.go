package work

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/host/workspace"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

func statOf(resp *coordv1.DiffWorkResponse) string {
	var files []string
	for _, f := range resp.GetFiles() {
		files = append(files, fmt.Sprintf("%s>%s +%d -%d %t",
			f.GetOldPath(), f.GetPath(), f.GetAdded(), f.GetRemoved(), f.GetBinary()))
	}
	return strings.Join(files, ", ")
}

func TestDiffsOfWorkInProgressTouchNothing(t *testing.T) {
	r := newRig(t)
	ada := r.member("ada")
	r.land(ada.do("landed", "0\n"))
	ada.do("earlier", "1\n")
	id := ada.take()
	bustest.Must(0, os.Rename(filepath.Join(ada.Dir, "shared"), filepath.Join(ada.Dir, "new name")))
	ada.Write("image", "\x00")
	ada.Git("init", "-q", "nested")
	indexPath := filepath.Join(workspace.GitDirOf(ada.Dir), "index")
	index := string(bustest.Must(os.ReadFile(indexPath)))

	const own = ">image +0 -0 true, shared>new name +0 -0 false"
	bustest.Equal(t, statOf(r.diff(&coordv1.DiffWorkRequest{TaskId: id[:8]})), own)
	all := r.diff(&coordv1.DiffWorkRequest{Agent: "ada", Stat: true})
	bustest.Equal(t, statOf(all), ">earlier +1 -0 false, "+own)
	bustest.Equal(t, all.GetPatch(), "")
	some := r.diff(&coordv1.DiffWorkRequest{Agent: "ada", Paths: []string{"earlier", "*"}})
	bustest.Equal(t, statOf(some), ">earlier +1 -0 false")
	bustest.Equal(t, string(bustest.Must(os.ReadFile(indexPath))), index)
}

func TestADiffRunsNoDriverAndKeepsItsBytes(t *testing.T) {
	r := newRig(t)
	r.Git("config", "diff.external", "false")
	r.Git("config", "diff.shout.textconv", "false")
	r.Write(".git/info/attributes", "* diff=shout\n")
	resp := r.diff(&coordv1.DiffWorkRequest{TaskId: r.member("ada").do("latin", "caf\xe9\n")})
	contains(t, resp.GetPatch(), "+caf\uFFFD\n")
	contains(t, string(resp.GetExactPatch()), "+caf\xe9\n")
}

func TestALongPatchIsCutAtALine(t *testing.T) {
	r := newRig(t)
	id := r.member("ada").do("long", strings.Repeat("a line of text\n", maxPatchBytes/10))
	resp := r.diff(&coordv1.DiffWorkRequest{TaskId: id})
	bustest.Equal(t, resp.GetTruncated(), true)
	bustest.Equal(t, len(resp.GetPatch()) <= maxPatchBytes && strings.HasSuffix(resp.GetPatch(), "text\n"), true)
}

func TestBadDiffRequests(t *testing.T) {
	r := newRig(t)
	fails := func(req *coordv1.DiffWorkRequest, code errcode.Code, text string) {
		t.Helper()
		_, err := r.service.DiffWork(t.Context(), req)
		bustest.Fails(t, err, code, text)
	}
	fails(&coordv1.DiffWorkRequest{}, errcode.Invalid, "either")
	fails(&coordv1.DiffWorkRequest{TaskId: "abcd", Agent: "ada"}, errcode.Invalid, "either")
	fails(&coordv1.DiffWorkRequest{Agent: "ada", Paths: []string{"../up"}}, errcode.Invalid, "../up")
	fails(&coordv1.DiffWorkRequest{Agent: "ada", Paths: make([]string, maxDiffPaths+1)}, errcode.TooLarge, "100")
	fails(&coordv1.DiffWorkRequest{Agent: "ada"}, errcode.NotFound, "ada")
	bustest.Equal(t, r.diff(&coordv1.DiffWorkRequest{TaskId: r.send("")}).GetCommit(), "")
}
