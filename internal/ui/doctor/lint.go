package doctor

import (
	"context"

	"github.com/agentcoord/coord/agentcontext/lint"
)

// checkLint only advises, since a finding is a fault of the repository, and coord works in spite of it.
func (c *checker) checkLint(ctx context.Context) {
	report, err := lint.Run(ctx, lint.Options{Repo: c.Repo})
	switch {
	case err != nil:
		c.add(Failed, "mend what this names", "%v", err)
	case len(report.Findings) > 0:
		c.add(Advice, report.Advice(), "the context has %s, such as: %s", report.Summary(), report.Worst().GetMessage())
	default:
		c.add(OK, "", "no findings")
	}
}
