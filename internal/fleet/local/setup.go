package local

import (
	"context"
	"fmt"
	"time"

	"github.com/agentcoord/coord/internal/fleet/program"
	"github.com/agentcoord/coord/proto/errcode"
)

const (
	setupTimeout = 10 * time.Minute
	// maxSetupOutput is how many bytes from the end of a failed set-up's output are shown.
	maxSetupOutput = 2000
)

// runSetup runs a role's set-up command in the agent's worktree.
func (b *backend) runSetup(ctx context.Context, r record, command []string) error {
	if len(command) == 0 {
		return nil
	}
	argv, err := b.resolveCommand(command)
	if err != nil {
		return fmt.Errorf("cannot run the set-up: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, setupTimeout)
	defer cancel()

	setup, err := program.Start(ctx, program.Command{
		Argv:       argv,
		Dir:        r.Tree.Path,
		Env:        b.agentEnv(r),
		AddProgram: b.opts.AddProgram,
	})
	if err != nil {
		return errcode.Refused.Errorf("the set-up command %s did not start (%w), so no agent was created",
			program.Display(command), err)
	}
	err = setup.Wait()
	if err == nil {
		setup.Leave() // It may have started a server for the agent.
		return nil
	}

	setup.End()
	if ctx.Err() != nil {
		err = ctx.Err()
	}
	return errcode.Refused.Errorf("the set-up command %s failed (%w), so no agent was created:\n%s",
		program.Display(command), err, setup.Output(maxSetupOutput))
}
