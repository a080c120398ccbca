package lint

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/aymanbagabas/go-udiff"

	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/host/durable"
	"github.com/agentcoord/coord/internal/text/textfile"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// The actions of a repair.
const (
	Create = "create"
	Update = "update"
	Link   = "link"
)

// FixOptions say what to repair.
type FixOptions struct {
	Options

	// DryRun writes nothing.
	DryRun bool
	// Plan, if it is set, is that of a dry run. Any other repairs are then refused.
	Plan string
}

// Outcome is what [Fix] did, or would do.
type Outcome struct {
	// Report has the findings that are left. After a dry run, it has all.
	*Report

	Repairs []*coordv1.LintRepair
	// Plan is a hash of the repairs.
	Plan string
}

// Fix makes the safe repairs. Each is whole by itself, so after a failure a second call makes the rest.
func Fix(ctx context.Context, opts FixOptions) (*Outcome, error) {
	report, err := Run(ctx, opts.Options)
	if err != nil {
		return nil, err
	}
	out := &Outcome{Report: report}
	var plan []byte
	var files []string
	for _, r := range report.repairs {
		out.Repairs = append(out.Repairs, r.toProto())
		plan = fmt.Appendf(plan, "%q %q %q\n", r.file, r.target, r.after)
		files = append(files, r.file)
	}
	out.Plan = snapshot.HashContent(plan)
	if len(files) == 0 {
		return out, nil
	}
	if opts.Plan != "" && opts.Plan != out.Plan {
		return nil, errcode.Conflict.Errorf("the checkout has changed since these repairs were shown; look at them again")
	}

	ignored := ignoredAmong(ctx, opts.Repo, files)
	if !opts.DryRun {
		if err := applyAll(opts.Repo.Root, report.repairs); err != nil {
			return nil, err
		}
		if out.Report, err = Run(ctx, opts.Options); err != nil {
			return nil, err
		}
	}
	for _, file := range files {
		if ignored[file] {
			out.Warnings = append(out.Warnings, "git ignores "+file+", so other clones get it only after `git add --force`")
		}
	}
	return out, nil
}

func (r *repair) toProto() *coordv1.LintRepair {
	switch {
	case r.target != "":
		return &coordv1.LintRepair{Source: r.file, Action: Link, Target: r.target}
	case r.before == nil:
		return &coordv1.LintRepair{Source: r.file, Action: Create, Patch: r.patch("/dev/null")}
	}
	return &coordv1.LintRepair{Source: r.file, Action: Update, Patch: r.patch("a/" + r.file)}
}

// patch has none of the lines around the change, which could hold a credential.
func (r *repair) patch(oldName string) string {
	// None of these can fail, since the text has been read and the edits are made from it.
	before, _ := textfile.Decode(r.before)
	after, _ := textfile.Decode(r.after)
	patch, _ := udiff.ToUnified(oldName, "b/"+r.file, before, udiff.Lines(before, after), 0)
	return patch
}

func applyAll(checkout string, repairs []*repair) error {
	root, err := os.OpenRoot(checkout)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	for _, r := range repairs {
		if err := r.apply(root); err != nil {
			return fmt.Errorf("cannot %s: %w", r.describe(), err)
		}
	}
	return nil
}

// apply overwrites nothing that has appeared or changed since the scan.
func (r *repair) apply(root *os.Root) error {
	if err := r.write(root); err != nil {
		return err
	}
	return durable.SyncBelow(root.Name(), r.file)
}

func (r *repair) write(root *os.Root) error {
	if err := root.MkdirAll(path.Dir(r.file), 0o777); err != nil {
		return err
	}
	switch {
	case r.target != "":
		return root.Symlink(r.target, r.file)
	case r.before == nil:
		file, err := root.OpenFile(r.file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err != nil {
			return err
		}
		_, err = file.Write(r.after)
		return errors.Join(err, file.Close())
	}

	file := filepath.Join(root.Name(), r.file)
	current, err := textfile.ReadBytes(file, snapshot.MaxContent)
	if err != nil {
		return err
	}
	if !bytes.Equal(current, r.before) {
		return errcode.Conflict.Errorf("it has just changed; try again")
	}
	return durable.WriteFile(file, r.after, fs.ModePerm)
}
