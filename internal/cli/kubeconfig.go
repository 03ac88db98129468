package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/cli/kubeconfig"
	"davit.dev/davit/internal/fleet"
	"davit.dev/davit/internal/mark"
	"davit.dev/davit/internal/provider"
)

func (a *app) kubeconfigCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "kubeconfig (-f PATH | PROVIDER NAME)",
		Short: "Print a kubeconfig, or add a context to yours",
		Long: `Print a kubeconfig with a context davit-NAME for each cluster.
With --merge, add them to your own, and change nothing else in it.`,
		Example: `  davit kubeconfig -f dev.yaml --merge && kubectl --context davit-dev get nodes
  davit kubeconfig eks prod --region eu-central-1 > prod.kubeconfig`,
	}
	s := a.fromFilesOrName(cmd)
	merge := cmd.Flags().Bool("merge", false, "add to $KUBECONFIG or ~/.kube/config")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		targets, err := s.targets(cmd.Context(), args)
		if err != nil {
			return err
		}
		program, err := programPath()
		if err != nil {
			return err
		}
		since := time.Now()
		entries, failures := each(a, targets, func(t target) (kubeconfig.Entry, error) { return a.access(cmd.Context(), t, program, since) })
		switch {
		case len(entries) == 0:
		case *merge:
			var added []kubeconfig.Added
			added, err = kubeconfig.Merge(entries)
			for _, context := range added {
				a.out.Say("The context %s is in %s. Use it with:\n  kubectl --context %[1]s get nodes", context.Name, context.File)
			}
		default:
			err = kubeconfig.Write(a.out, entries)
		}
		return outcome(err, failures)
	}
	return cmd
}

func (a *app) access(ctx context.Context, t target, program string, since time.Time) (kubeconfig.Entry, error) {
	c := t.Input.Cluster
	observed, err := a.fleet.Observe(ctx, t.Input, fleet.Options{Goal: provider.Read, Since: since})
	switch {
	case err != nil:
		return kubeconfig.Entry{}, err
	case observed.Status.Health == v1alpha1.Absent:
		return kubeconfig.Entry{}, errors.New("the cluster does not exist; apply it first, or check its name, owner and region")
	case !observed.Serving:
		return kubeconfig.Entry{}, fmt.Errorf("the cluster is %s and its API does not serve; run davit apply first", observed.Status.Health)
	}
	cluster, user, err := observed.Access.Kubeconfig(ctx, program)
	if err != nil {
		return kubeconfig.Entry{}, err
	}
	cluster.ProxyURL = cmp.Or(cluster.ProxyURL, c.Spec.API.ProxyURL)
	return kubeconfig.Entry{Name: c.Name, ID: mark.Hash(20, observed.Caller.Account, mark.Of(c).ID()), Cluster: cluster, User: user}, nil
}

// programPath prefers the davit on PATH if that is this program: a package manager's link outlives an upgrade.
func programPath() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("finding the davit program, which mints the tokens: %w", err)
	}
	if onPath, err := exec.LookPath("davit"); err == nil && filepath.IsAbs(onPath) {
		if resolved, err := filepath.EvalSymlinks(onPath); err == nil && resolved == self {
			return onPath, nil
		}
	}
	return self, nil
}
