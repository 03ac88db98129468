package cli

import (
	"github.com/spf13/cobra"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/ui"
)

func (a *app) sizesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sizes",
		Short: "List the portable sizes and each cloud's machine for them",
		Long: `List the values of a pool's size, and the machine that a new pool gets on each cloud.
A live pool keeps its machine when a later release changes this table.`,
		Example: "  davit sizes\n  davit sizes -o json",
		Args:    cobra.NoArgs,
	}
	output := outputFlag(cmd, formatText, formatJSON)
	cmd.RunE = func(*cobra.Command, []string) error {
		if output.value == formatJSON {
			return ui.JSON(a.out, map[string][]v1alpha1.Size{"sizes": v1alpha1.Sizes()})
		}
		return a.out.Sizes(v1alpha1.Sizes())
	}
	return cmd
}
