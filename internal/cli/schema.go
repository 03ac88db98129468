package cli

import (
	"github.com/spf13/cobra"

	"davit.dev/davit/internal/schema"
)

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print a JSON Schema for editors",
		Long:  "Print the JSON Schema of Davit's three kinds, with which an editor completes fields and marks mistakes.",
		Example: `  davit schema > davit.schema.json
  # then start a file with: # yaml-language-server: $schema=davit.schema.json`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			text, err := schema.JSON()
			if err == nil {
				_, err = a.out.Write(text)
			}
			return err
		},
	}
}
