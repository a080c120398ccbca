package cli

import (
	"cmp"
	"context"
	"regexp"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/agentcoord/coord/agentsocket"
	"github.com/agentcoord/coord/internal/text/terminal"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func (a *app) taskSendBackCommand() *cobra.Command {
	var comments []string
	cmd := &cobra.Command{
		Use:   "send-back ID [NOTE]",
		Short: "Return a completed task's work to its author, with a review",
		Long: `Return a completed task's work to its author, with a note and comments on lines. That makes a
follow-up, which carries the work. The two land as one commit.`,
		Example: `  coord task send-back 3f2a9c1e "Add a test"
  coord task send-back 3f2a9c1e --comment "api/orders.go:42: Off by one"`,
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: firstArgOnly(a.completeWith(taskIDs("completed"))),
		RunE: a.withClient(func(ctx context.Context, c *agentsocket.Client, args []string) (err error) {
			req := &coordv1.SendBackTaskRequest{Id: args[0]}
			req.Note, err = textArgument(optionalArg(args, 1))
			if err != nil {
				return err
			}
			req.Comments, err = parseLineComments(comments)
			if err != nil {
				return err
			}

			resp, err := c.Tasks().SendBackTask(ctx, req)
			if err != nil {
				return err
			}
			followUp := resp.GetFollowUp()
			return a.print(resp.GetTask(), func() {
				a.out.Printf("Sent task %s back to %s, as task %s.\n", shortID(resp.GetTask().GetId()),
					terminal.CleanLine(cmp.Or(followUp.GetTarget(), "anyone")), shortID(followUp.GetId()))
			})
		}),
	}
	cmd.Flags().StringArrayVar(&comments, "comment", nil,
		"a remark on a line, as `PATH:LINE:TEXT`; PATH:-LINE is one that the work removes (repeatable)")
	return cmd
}

func parseLineComments(values []string) ([]*coordv1.LineComment, error) {
	form := regexp.MustCompile(`(?s)^(.+?):(-?)(\d{1,9}):(.*)$`)
	var comments []*coordv1.LineComment
	for _, value := range values {
		parts := form.FindStringSubmatch(value)
		if parts == nil {
			return nil, usagef(`the comment %.60q is not PATH:LINE:TEXT, as "api/orders.go:42: Off by one" is`, value)
		}
		line, _ := strconv.ParseInt(parts[3], 10, 32) // Nine digits always fit.
		comments = append(comments, &coordv1.LineComment{
			Path:    parts[1],
			Removed: parts[2] == "-",
			Line:    int32(line),
			Text:    parts[4],
		})
	}
	return comments, nil
}
