package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"davit.dev/davit/internal/fleet"
	"davit.dev/davit/internal/kubeadm"
	"davit.dev/davit/internal/provider"
)

// joinable is the access to a cluster that Davit built itself.
type joinable interface {
	JoinScript(context.Context, kubeadm.Join) (string, error)
}

func (a *app) joinCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "join -f PATH --pool NAME",
		Short: "Print what joins a machine that Davit did not make",
		Long: `Print a script that makes a Debian or Ubuntu machine a node of a self-managed cluster.
It holds a token that expires, so keep it secret until then.

Options: labels=K=V,K=V  taints=K=V:EFFECT  name=NODE  address=IPV4  ttl=15m`,
		Example: `  davit join -f prod.yaml --pool metal | ssh root@192.0.2.7 bash
  davit join -f prod.yaml --pool metal --format cloud-init --option labels=rack=a`,
	}
	s := a.fromFiles(cmd)
	pool := cmd.Flags().String("pool", "", "the `NAME` of the pool whose labels and taints the node gets")
	format := cmd.Flags().String("format", "script", "the `FORMAT`: script or cloud-init")
	options := cmd.Flags().StringArray("option", nil, "a further setting, as `KEY=VALUE`; repeats")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case *pool == "":
			return errors.New("join needs a pool; pass --pool NAME")
		case *format != "script" && *format != "cloud-init":
			return fmt.Errorf("there is no format %q; use script or cloud-init", *format)
		}
		targets, err := s.targets(cmd.Context(), args)
		if err != nil {
			return err
		}
		if len(targets) != 1 {
			return fmt.Errorf("the files hold %d clusters; choose one with --cluster NAME", len(targets))
		}
		script, err := a.joinScript(cmd.Context(), targets[0].Input, *pool, *options)
		if err != nil {
			return err
		}
		if *format == "cloud-init" {
			script = kubeadm.CloudInit(script)
		}
		_, err = io.WriteString(a.out, script)
		return err
	}
	return cmd
}

func (a *app) joinScript(ctx context.Context, in fleet.Input, pool string, options []string) (string, error) {
	join, err := kubeadm.NewJoin(in.Cluster, pool, options)
	if err != nil {
		return "", err
	}
	observed, err := a.fleet.Observe(ctx, in, fleet.Options{Goal: provider.Read})
	if err != nil {
		return "", err
	}
	cluster, ok := observed.Access.(joinable)
	switch {
	case !ok:
		return "", fmt.Errorf("provider %s makes all of a cluster's nodes itself; join is for self-managed clusters", in.Cluster.Spec.Provider)
	case !observed.Serving:
		return "", fmt.Errorf("the cluster is %s and its API does not serve; run davit apply first", observed.Status.Health)
	}
	return cluster.JoinScript(ctx, join)
}
