package job

import (
	"os/exec"
	"testing"
)

func passes(t *testing.T, dir string) bool {
	cmd := exec.CommandContext(t.Context(), "sh", "-c", CheckScript)
	cmd.Dir = dir
	return cmd.Run() == nil
}

func TestTheCheckFailsUntilTheJobIsMended(t *testing.T) {
	for name, c := range map[string]struct {
		job Job
		// path and text are what a merge brings.
		path, text string
	}{
		"broken": {Job{Name: "2", Kind: Broken}, "jobs/1", ""},
		"seat":   {Job{Name: "2", Kind: Seat, Path: "seats/a"}, "seats/a/1", ""},
		"clash":  {Job{Name: "2", Kind: Clash, Path: "lists/a"}, "lists/a", "<<<<<<< ours\n1\n=======\n2\n>>>>>>> theirs\n"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			if err := c.job.Do(dir, "task", false); err != nil {
				t.Fatal(err)
			}
			if got, want := passes(t, dir), c.job.Kind != Broken; got != want {
				t.Errorf("alone, it passes: %t, want %t", got, want)
			}
			if err := Write(dir, c.path, c.text); err != nil {
				t.Fatal(err)
			}
			if passes(t, dir) {
				t.Error("it passes once merged")
			}
			if err := c.job.Do(dir, "task", true); err != nil || !passes(t, dir) {
				t.Errorf("it does not pass once mended: %v", err)
			}
		})
	}
}

func TestTheCheckFailsWithoutANeededJob(t *testing.T) {
	dir := t.TempDir()
	if err := (Job{Name: "2", Kind: Plain, Needs: "1"}).Do(dir, "task", false); err != nil || passes(t, dir) {
		t.Errorf("it passes without job 1: %v", err)
	}
	if err := (Job{Name: "1", Kind: Plain}).Do(dir, "task", false); err != nil || !passes(t, dir) {
		t.Errorf("it fails with job 1: %v", err)
	}
}
