package editors

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
)

// ResumeFormat is how an editor goes on with an earlier conversation.
type ResumeFormat struct {
	// Argument is the flag or subcommand that a conversation's id follows. It is empty if
	// the editor cannot resume.
	Argument string
	// Folder is where it keeps its conversations.
	Folder UserPath

	// choosers are the arguments that choose a conversation, and may have a value. Switches
	// are those that have none. All of them give way to Argument.
	choosers, switches []string
	// otherCommands are the subcommands that Argument does not go with.
	otherCommands []string
	// nameFlags take a value that could be taken for a subcommand.
	nameFlags []string
}

// A Conversation is what it takes to resume one.
type Conversation struct {
	ID string `json:"id,omitempty"`
	// Transcript is empty if the editor names none.
	Transcript string `json:"transcript,omitempty"`
	// Folder is the editor's [ResumeFormat.Folder] at the time, if that is known.
	Folder string `json:"folder,omitempty"`
}

// ResumeCommand returns argv, changed so that the editor goes on with a conversation. Getenv reads
// the environment that it will run in. The error is a clause that says why it cannot.
func (e *Editor) ResumeCommand(argv []string, c Conversation, getenv func(string) string) ([]string, error) {
	if e.Resume.Argument == "" {
		return nil, fmt.Errorf("%s cannot be told to resume a conversation", e.Title)
	}
	if err := e.Resume.checkStored(c, getenv); err != nil {
		return nil, err
	}
	rest, err := e.Resume.withoutChoosers(argv[1:])
	if err != nil {
		return nil, err
	}
	return slices.Concat(argv[:1], []string{e.Resume.Argument, c.ID}, rest), nil
}

// checkStored fails if the editor would not find a conversation.
func (f ResumeFormat) checkStored(c Conversation, getenv func(string) string) error {
	// The id comes from a hook, and must not be taken for a flag.
	if isID, _ := regexp.MatchString(`^\w[\w.-]{0,127}$`, c.ID); !isID {
		return errors.New("its conversation has no usable id")
	}
	if folder := f.Folder.Resolve(getenv); c.Folder != "" && !isSameFolder(folder, c.Folder) {
		return fmt.Errorf("its conversation is under %s, and the editor now uses %s; see HOME and %s",
			c.Folder, folder, f.Folder.Var)
	}
	if c.Transcript == "" {
		return nil
	}
	if info, err := os.Stat(c.Transcript); err != nil || info.Size() == 0 {
		return errors.New("its conversation was never written, or has been removed")
	}
	return nil
}

func isSameFolder(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return a == b || (errA == nil && errB == nil && os.SameFile(infoA, infoB))
}

// withoutChoosers returns args less those that choose a conversation.
func (f ResumeFormat) withoutChoosers(args []string) ([]string, error) {
	var kept []string
	for i := 0; i < len(args); i++ {
		arg := args[i]
		name, _, isJoined := strings.Cut(arg, "=")
		hasValue := i+1 < len(args) && !strings.HasPrefix(args[i+1], "-")
		switch {
		case arg == "--":
			return append(kept, args[i:]...), nil
		case slices.Contains(f.nameFlags, arg) && hasValue:
			kept = append(kept, arg, args[i+1])
			i++
		case slices.Contains(f.otherCommands, arg):
			return nil, fmt.Errorf("its command has the subcommand %s", arg)
		case slices.Contains(f.choosers, name):
			if hasValue && !isJoined {
				i++
			}
		case !slices.Contains(f.switches, name):
			kept = append(kept, arg)
		}
	}
	return kept, nil
}
