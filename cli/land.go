package cli

import "github.com/spf13/cobra"

func (a *app) landCommand() *cobra.Command { return &cobra.Command{Use: "land"} } // SKELETON
