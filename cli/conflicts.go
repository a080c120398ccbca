package cli

import "github.com/spf13/cobra"

func (a *app) conflictsCommand() *cobra.Command { return &cobra.Command{Use: "conflicts"} } // SKELETON
