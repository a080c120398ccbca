package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/agentcoord/coord/agentsocket"
)

// firstArgument limits a completion to a command's first argument.
func firstArgument(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args, prefix)
	}
}

// completeFlag completes a flag's value with names from the daemon.
func (a *app) completeFlag(cmd *cobra.Command, flag string, list func(context.Context, *agentsocket.Client) ([]string, error)) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, a.completeWith(list))) // it fails only for a flag that is not declared
}
