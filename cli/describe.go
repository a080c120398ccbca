package cli

import "github.com/spf13/cobra"

// Describe returns the tree of commands, for programs that document it. To run a
// command, call [Main].
func Describe() *cobra.Command { return new(app).rootCommand() }
