package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"davit.dev/davit/internal/fleet"
	"davit.dev/davit/internal/provider"
	"davit.dev/davit/internal/ui"
)

// listing is the JSON of status and list.
type listing[T any] struct {
	Clusters []T          `json:"clusters"`
	Failures []ui.Failure `json:"errors,omitempty"`
}

func (a *app) statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status (-f PATH | PROVIDER NAME)",
		Short: "Show health, versions, sizes and outputs",
		Example: `  davit status -f prod.yaml
  davit status eks prod --region eu-central-1
  davit status -f prod.yaml -o json | jq -r '.clusters[0].outputs.endpoint'`,
	}
	s := a.fromFilesOrName(cmd)
	output := outputFlag(cmd, formatText, formatJSON)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		targets, err := s.targets(cmd.Context(), args)
		if err != nil {
			return err
		}
		since := time.Now()
		clusters, failures := each(a, targets, func(t target) (ui.Status, error) { return a.status(cmd.Context(), t, since) })
		if output.value == formatJSON {
			return outcome(ui.JSON(a.out, listing[ui.Status]{append([]ui.Status{}, clusters...), failures}), failures)
		}
		return outcome(a.out.Status(clusters), failures)
	}
	return cmd
}

func (a *app) status(ctx context.Context, t target, since time.Time) (ui.Status, error) {
	observed, err := a.fleet.Status(ctx, t.Input, since)
	if err != nil {
		return ui.Status{}, err
	}
	c := t.Input.Cluster
	status := ui.Status{Name: c.Name, Provider: c.Spec.Provider, Region: c.Spec.Region, Owner: c.Owner(),
		Account: observed.Caller.Account, Observed: observed.Status}
	if observed.Lease != nil {
		status.LockedBy = observed.Lease.Holder
	}
	if t.FormatStatus != nil {
		status.Format = t.FormatStatus(observed.Status)
	}
	return status, nil
}

func (a *app) listCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list PROVIDER",
		Short: "List every cluster that Davit made there",
		Example: `  davit list local
  davit list eks --region eu-central-1 -o json`,
		Args:              arguments("PROVIDER"),
		ValidArgsFunction: a.completeProvider,
	}
	region := cmd.Flags().String("region", "", "the `REGION` to look in")
	output := outputFlag(cmd, formatText, formatJSON)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if _, err := a.identify(args[0], "any", *region, ""); err != nil {
			return err
		}
		clusters, err := a.list(cmd.Context(), args[0], *region)
		switch {
		case err != nil:
			return err
		case output.value == formatJSON:
			return ui.JSON(a.out, listing[provider.Summary]{Clusters: append([]provider.Summary{}, clusters...)})
		case len(clusters) == 0:
			a.log.Say("Davit has no clusters in %s.", strings.TrimSpace(args[0]+" "+*region))
			return nil
		}
		return a.out.List(clusters)
	}
	return cmd
}

func (a *app) list(ctx context.Context, providerName, region string) ([]provider.Summary, error) {
	session, err := a.fleet.Session(ctx, providerName, region, fleet.Config{})
	if err != nil {
		return nil, err
	}
	clusters, err := session.List(ctx)
	slices.SortFunc(clusters, func(a, b provider.Summary) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Owner, b.Owner))
	})
	return clusters, err
}

func (a *app) unlockCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "unlock (-f PATH | PROVIDER NAME)",
		Short: "Break a cluster's lease",
		Long: `Break the lease that keeps two applies apart. A lease expires by itself soon
after its holder dies. A holder that still runs stops when it next renews it.`,
		Example: `  davit unlock -f prod.yaml
  davit unlock eks prod --region eu-central-1`,
	}
	s := a.fromFilesOrName(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		targets, err := s.targets(cmd.Context(), args)
		if err != nil {
			return err
		}
		lines, failures := each(a, targets, func(t target) (string, error) {
			broken, err := a.fleet.Unlock(cmd.Context(), t.Input)
			if broken == nil {
				return t.label + ": not locked.\n", err
			}
			return fmt.Sprintf("%s: broke the lease of %s.\n", t.label, ui.Clean(broken.Holder)), err
		})
		_, err = io.WriteString(a.out, strings.Join(lines, ""))
		return outcome(err, failures)
	}
	return cmd
}
