package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/agentcoord/coord/agentsocket"
	"github.com/agentcoord/coord/internal/text/tally"
	"github.com/agentcoord/coord/internal/text/terminal"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func (a *app) usageCommand() *cobra.Command {
	by := usageGrouping("agent")
	var since sinceFlag
	cmd := &cobra.Command{
		Use:   "usage",
		Short: "Show the tokens that agents have used",
		Long: `Sum the tokens that editors' transcripts record, for fleet agents and hand-started editors,
and for all machines on a hub. The four counts are disjoint, and reasoning counts as output.
A cost comes from [prices] in .coord.toml, or is the editor's own figure.`,
		Example: `  coord usage
  coord usage --by task --since 8h
  coord usage --by model --since 30d --json`,
	}
	cmd.RunE = a.withClient(func(ctx context.Context, c *agentsocket.Client, _ []string) error {
		req := &coordv1.GetUsageRequest{By: string(by), Since: since.at}
		done := a.errOut.Progress("Reading transcripts")
		resp, err := c.Usage().GetUsage(ctx, req)
		done()
		if err != nil {
			return err
		}

		for _, warning := range resp.GetWarnings() {
			a.warn(terminal.CleanLine(warning))
		}
		return a.print(resp, func() { a.printUsage(resp, by, by.labeler(ctx, c)) })
	})
	cmd.Flags().Var(&by, "by", "what a row is for: "+strings.Join(tally.Groupings(), ", "))
	cmd.Flags().Var(&since, "since", "only the last while, such as 8h or 7d, or from a date, today or yesterday")
	completeFlagWords(cmd, "by", tally.Groupings()...)
	return cmd
}

// sinceFlag is the value of --since.
type sinceFlag struct {
	text string
	// at is in Unix milliseconds, or 0 if the flag is not given.
	at int64
}

func (*sinceFlag) Type() string { return "time" }

func (f *sinceFlag) String() string { return f.text }

func (f *sinceFlag) Set(text string) error {
	at, err := terminal.ParseSince(text, time.Now())
	if err == nil {
		*f = sinceFlag{text: text, at: at.UnixMilli()}
	}
	return err
}

// usageGrouping is the value of --by.
type usageGrouping string

func (*usageGrouping) Type() string { return "string" }

func (g *usageGrouping) String() string { return string(*g) }

func (g *usageGrouping) Set(text string) error {
	text = strings.TrimSuffix(strings.ToLower(text), "s")
	if !slices.Contains(tally.Groupings(), text) {
		return fmt.Errorf("give one of %s", strings.Join(tally.Groupings(), ", "))
	}
	*g = usageGrouping(text)
	return nil
}

// labeler returns the function that shows a row's key. A task that is not among the latest goes by its id alone.
func (g usageGrouping) labeler(ctx context.Context, c *agentsocket.Client) func(key string) string {
	if g != "task" {
		return orDash
	}
	const latest = 1000
	titles := map[string]string{"": "no task"}
	resp, _ := c.Tasks().ListTasks(ctx, &coordv1.ListTasksRequest{Limit: latest})
	for _, task := range resp.GetTasks() {
		titles[task.GetId()] = shortID(task.GetId()) + " " + task.GetTitle()
	}
	return func(id string) string { return cmp.Or(titles[id], shortID(id)) }
}

func (a *app) printUsage(resp *coordv1.GetUsageResponse, by usageGrouping, label func(key string) string) {
	rows := resp.GetRows()
	if len(rows) == 0 {
		advice := " Counts come from editors whose hooks are wired; see `coord doctor`."
		if len(resp.GetWarnings()) > 0 { // They say why.
			advice = ""
		}
		a.out.Printf("No tokens have been counted.%s\n", advice)
		return
	}

	lines := [][]string{{strings.ToUpper(string(by)), "INPUT", "OUTPUT", "CACHE READ", "CACHE WRITE", "TOTAL", "COST"}}
	for _, row := range rows {
		lines = append(lines, usageCells(label(row.GetKey()), row))
	}
	if len(rows) > 1 {
		lines = append(lines, usageCells("total", tally.Sum("", rows)))
	}
	alignNumbers(lines)

	table := a.out.Table(lines[0]...)
	for _, line := range lines[1:] {
		cells := []any{terminal.Bold.Of(line[0])}
		for _, number := range line[1:] {
			cells = append(cells, number)
		}
		table.Row(cells...)
	}
	table.Print()
}

func usageCells(label string, row *coordv1.UsageRow) []string {
	cells := []string{label}
	for _, count := range []int64{row.GetInput(), row.GetOutput(), row.GetCacheRead(), row.GetCacheWrite(), tally.Tokens(row)} {
		cells = append(cells, humanize.Comma(count))
	}
	return append(cells, orDash(tally.Cost(row)))
}

// alignNumbers pads the cells of every column but the first, so that they end under each other.
func alignNumbers(lines [][]string) {
	for column := 1; column < len(lines[0]); column++ {
		var width int
		for _, line := range lines {
			width = max(width, len(line[column]))
		}
		for _, line := range lines {
			line[column] = fmt.Sprintf("%*s", width, line[column])
		}
	}
}
