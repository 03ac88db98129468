package cli

import (
	"errors"
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/load"
	"davit.dev/davit/internal/mark"
	"davit.dev/davit/internal/provider"
	"davit.dev/davit/internal/terraform"
	"davit.dev/davit/internal/ui"
)

func (a *app) exportCommand() *cobra.Command {
	const example = `  davit export terraform -f prod.yaml --dir terraform/
  davit export terraform -f prod.yaml --dir terraform/ --import`
	cmd := &cobra.Command{
		Use:   "terraform -f PATH --dir FOLDER",
		Short: "Write clusters as Terraform",
		Long: `Write a cluster on eks, aks or gke as a Terraform module, offline and
without credentials. Several clusters get a folder each.
No file is overwritten that an earlier export did not leave as it is.`,
		Example: example,
	}
	s := a.fromFiles(cmd)
	dir := cmd.Flags().String("dir", "", "the `FOLDER` to write to")
	live := cmd.Flags().Bool("import", false, "read the live cluster, and add import blocks")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *dir == "" {
			return errors.New("export needs a place to write to; pass --dir FOLDER")
		}
		targets, err := s.targets(cmd.Context(), nil)
		if err != nil {
			return err
		}
		if len(targets) == 0 {
			return errors.New("the files have no cluster to export")
		}
		// Little outlives each cluster, so by default the collector would run every few of them.
		defer debug.SetGCPercent(debug.SetGCPercent(400))
		ids, accounts := make([]mark.Identity, len(targets)), make([]string, len(targets))
		for i, t := range targets {
			ids[i], accounts[i] = mark.Of(t.Input.Cluster), t.Input.Cluster.Spec.ProviderConfig
		}
		folders, err := terraform.Folders(*dir, ids, accounts)
		if err != nil {
			return err
		}
		folderOf := map[*v1alpha1.Cluster]string{}
		for i, t := range targets {
			folderOf[t.Input.Cluster] = folders[i]
		}
		type written struct {
			label, folder string
			notes         []string
		}
		results, failures := each(a, targets, func(t target) (written, error) {
			module, err := a.fleet.Export(cmd.Context(), t.Input, *live)
			if err != nil {
				return written{}, err
			}
			folder := folderOf[t.Input.Cluster]
			return written{t.label, folder, module.Notes}, module.Write(folder)
		})
		var lines strings.Builder
		for _, result := range results {
			for _, note := range result.notes {
				a.log.Say("%s", ui.Clean(result.label+": note: "+note))
			}
			lines.WriteString(ui.Clean("Wrote "+result.label+" to "+result.folder) + "\n")
		}
		_, err = fmt.Fprint(a.out, lines.String())
		return outcome(err, failures)
	}
	export := &cobra.Command{
		Use: "export", Short: "Write clusters in another tool's format", Example: example, Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return errors.New("export needs a format; use davit export terraform")
		},
	}
	export.AddCommand(cmd)
	return export
}

func (a *app) importCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import PROVIDER NAME",
		Short: "Print a live cluster as a file",
		Long: `Print the shortest file that describes a cluster which something else made,
and name what Davit will leave alone. It writes nothing.
Apply the file with --adopt to take the cluster over.`,
		Example: `  davit import eks prod --region eu-central-1 > prod.yaml
  davit apply -f prod.yaml --adopt`,
		Args:              arguments("PROVIDER", "NAME"),
		ValidArgsFunction: a.completeProvider,
	}
	region := cmd.Flags().String("region", "", "the cluster's `REGION`")
	owner := cmd.Flags().String("owner", "", "the `OWNER` to put in the file")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		imported, warnings, err := a.fleet.Import(cmd.Context(), args[0], args[1], *region, *owner)
		if err != nil {
			return err
		}
		text, err := load.YAML(imported.Cluster)
		if err != nil {
			return err
		}
		_, err = fmt.Fprint(a.out, remarks(imported), string(text))
		for _, manager := range imported.Managers {
			warnings = append(warnings, manager+" also manages the cluster; make it let go, so that it neither undoes Davit's changes nor deletes the cluster")
		}
		for _, warning := range warnings {
			a.log.Say("warning: %s", ui.Clean(warning))
		}
		return err
	}
	return cmd
}

// remarks are the comments above an imported file.
func remarks(imported *provider.Imported) string {
	var text strings.Builder
	for _, part := range []struct {
		heading string
		lines   []string
	}{{"Also managed by:", imported.Managers}, {"Davit leaves these as they are:", imported.Alone}} {
		if len(part.lines) > 0 {
			text.WriteString("# " + part.heading + "\n")
		}
		for _, line := range part.lines {
			text.WriteString("#   - " + ui.Clean(strings.Join(strings.Fields(line), " ")) + "\n")
		}
	}
	return text.String()
}
