package cli

import (
	"runtime"

	"github.com/spf13/cobra"

	"github.com/agentcoord/coord/internal/buildinfo"
)

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print coord's version",
		Example: "  coord version --json",
		RunE: func(*cobra.Command, []string) error {
			v := struct {
				Version  string `json:"version"`
				API      int    `json:"api"`
				Go       string `json:"go"`
				Platform string `json:"platform"`
			}{buildinfo.Version(), buildinfo.API, runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
			return a.print(v, func() { a.out.Printf("coord %s (API %d, %s, %s)\n", v.Version, v.API, v.Go, v.Platform) })
		},
	}
}
