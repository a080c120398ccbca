package cli

import "github.com/spf13/cobra"

func (a *app) taskDiffCommand() *cobra.Command { return &cobra.Command{Use: "diff"} } // SKELETON

func (a *app) fleetDiffCommand() *cobra.Command { return &cobra.Command{Use: "diff"} } // SKELETON
