package cli

import "github.com/spf13/cobra"

func (a *app) usageCommand() *cobra.Command { // SKELETON
	return &cobra.Command{Use: "usage", Short: "Show the tokens that agents have used", RunE: func(*cobra.Command, []string) error { return nil }}
}
