package cli

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/text/terminal"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// This file has the flags that several commands share.

// addTimeoutFlag adds --timeout to a command that always waits. The function that it
// returns gives the milliseconds to wait.
func addTimeoutFlag(cmd *cobra.Command) (waitMs func() (int64, error)) {
	timeout := cmd.Flags().Duration("timeout", 0, "give up after this long, such as 30s (default never)")
	return func() (int64, error) { return timeoutMs(cmd, *timeout) }
}

// addWaitFlags adds --wait and --timeout, which implies it, to a command that can wait
// for something. The function that it returns gives the milliseconds to wait, or 0.
func addWaitFlags(cmd *cobra.Command, what string) (waitMs func() (int64, error)) {
	wait := cmd.Flags().Bool("wait", false, "wait for "+what)
	timeout := cmd.Flags().Duration("timeout", 0, "wait at most this long, such as 30s, then exit with 124")
	return func() (int64, error) {
		if !*wait && !cmd.Flags().Changed("timeout") {
			return 0, nil
		}
		return timeoutMs(cmd, *timeout)
	}
}

// timeoutMs converts the value of cmd's --timeout. Without the flag, the wait has no end.
// The result is never 0, which a request takes to mean that it should not wait at all.
func timeoutMs(cmd *cobra.Command, timeout time.Duration) (int64, error) {
	switch {
	case !cmd.Flags().Changed("timeout"):
		return math.MaxInt64, nil
	case timeout < 0:
		return 0, usagef("the timeout %v is negative", timeout)
	}
	return max(1, timeout.Milliseconds()), nil
}

// positiveMs converts a duration flag to milliseconds. It returns 0 only if the flag was
// left out, because a request takes 0 to mean the default.
func positiveMs(cmd *cobra.Command, flag string, d time.Duration) (int64, error) {
	if cmd.Flags().Changed(flag) && d < time.Millisecond {
		return 0, usagef("--%s %v is not a positive duration", flag, d)
	}
	return d.Milliseconds(), nil
}

// addKeyFlag adds --key, which sets the idempotency key of a request that sends something.
func addKeyFlag(cmd *cobra.Command, caller *coordv1.Caller) {
	cmd.Flags().StringVar(&caller.Key, "key", "",
		"send at most once: a repeat with this key within a day stores nothing")
}

// editorFlag is the value of a --client flag that names one editor. Its Editor is nil
// if the flag was left out.
type editorFlag struct{ *editors.Editor }

func addEditorFlag(cmd *cobra.Command, usage string) *editorFlag {
	f := new(editorFlag)
	cmd.Flags().Var(f, "client", usage+": "+strings.Join(editors.Names(), ", "))
	completeFlagWords(cmd, "client", editors.Names()...)
	return f
}

func (*editorFlag) Type() string { return "string" }

func (f *editorFlag) String() string {
	if f.Editor == nil {
		return ""
	}
	return f.Name
}

func (f *editorFlag) Set(name string) (err error) {
	f.Editor, err = editors.ByName(name)
	return err
}

// longDuration is the value of a flag that takes a positive duration, which can also be
// given in days, such as "90d". It is 0 if the flag was left out.
type longDuration time.Duration

func (*longDuration) Type() string { return "duration" }

func (d *longDuration) String() string {
	if *d == 0 {
		return ""
	}
	return time.Duration(*d).String()
}

func (d *longDuration) Set(text string) error {
	parsed, err := terminal.ParseDuration(text)
	*d = longDuration(parsed)
	return err
}

// keepFlag is the value of --keep. When two histories are merged, it says which side
// wins where a record has changed on both.
type keepFlag struct {
	existing string // what the command calls the side that is merged into
	incoming string // what it calls the other side
	value    coordv1.Keep
}

func addKeepFlag(cmd *cobra.Command, existing, incoming string) *keepFlag {
	f := &keepFlag{existing: existing, incoming: incoming}
	usage := fmt.Sprintf("the `SIDE` whose version stands of what has changed on both: %s or %s", existing, incoming)
	cmd.Flags().Var(f, "keep", usage)
	return f
}

func (*keepFlag) Type() string { return "string" }

func (f *keepFlag) String() string {
	switch f.value {
	case coordv1.Keep_KEEP_EXISTING:
		return f.existing
	case coordv1.Keep_KEEP_INCOMING:
		return f.incoming
	default:
		return ""
	}
}

func (f *keepFlag) Set(side string) error {
	switch side {
	case f.existing:
		f.value = coordv1.Keep_KEEP_EXISTING
	case f.incoming:
		f.value = coordv1.Keep_KEEP_INCOMING
	default:
		return fmt.Errorf("it is %s or %s", f.existing, f.incoming)
	}
	return nil
}
