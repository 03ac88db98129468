// Package cleanup has a cluster's own controllers give back what they made in the cloud, before the cluster is destroyed.
package cleanup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"davit.dev/davit/internal/engine"
	"davit.dev/davit/internal/incluster/flux"
	"davit.dev/davit/internal/incluster/kubeapi"
)

const (
	// patience is how long nothing may go before the destroy moves on. It covers a pod's default grace
	// period and the detaching of its volume several times over.
	patience = 3 * time.Minute
	// shortPatience holds when no node is Ready, so that only the control plane's own controllers can still act.
	shortPatience = 20 * time.Second
	// reachLimit is how long calls may fail.
	reachLimit = 5 * time.Second
)

// Task suspends Flux, deletes LoadBalancer Services, Ingresses, Gateways and the claims of volumes whose policy is Delete,
// and waits for them to go. It never fails: a cluster that cannot be tidied must still be destroyed. It says on progress what it left.
func Task(config func(context.Context) (*rest.Config, error), clk clock.PassiveClock, progress io.Writer) engine.Task {
	var api *kubeapi.API
	var answered, moved time.Time
	fewest := -1
	return func(ctx context.Context) error {
		if answered.IsZero() {
			answered = clk.Now()
		}
		var p pass
		err := kubeapi.Promptly(ctx, func(ctx context.Context) (err error) {
			if api == nil {
				if api, err = kubeapi.Open(ctx, config); err != nil {
					return err
				}
			}
			p.api = api
			return p.run(ctx)
		})
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err != nil && clk.Since(answered) < reachLimit:
			return engine.Wait("the Kubernetes API")
		case err != nil:
			_, _ = fmt.Fprintf(progress, "could not tidy up inside the cluster, so its load balancers are swept and its volumes kept: %v\n", err)
			return nil
		case len(p.left) == 0:
			return nil
		}
		if answered = clk.Now(); fewest < 0 || len(p.left) < fewest {
			fewest, moved = len(p.left), answered
		}
		if waited := clk.Since(moved); waited < shortPatience || p.nodesReady && waited < patience {
			return engine.Wait("%s to go", p.left[0])
		}
		_, _ = fmt.Fprintf(progress, "no controller removed %s; load balancers are swept and volumes kept\n", strings.Join(p.left, ", "))
		if p.refused != nil {
			_, _ = fmt.Fprintf(progress, "the cluster refused a change: %v\n", p.refused)
		}
		return nil
	}
}

// pass is one look at the cluster. Only reads end it: what refuses one write, such as a dead webhook, must not save the rest.
type pass struct {
	api        *kubeapi.API
	nodesReady bool
	left       []string
	refused    error
}

func (p *pass) run(ctx context.Context) error {
	nodes, err := p.api.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	p.nodesReady = slices.ContainsFunc(nodes.Items, func(node corev1.Node) bool {
		return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		})
	})
	// Every pass suspends, since a reconciliation that was under way can add or resume others.
	p.wrote(flux.Suspend(ctx, p.api))
	return errors.Join(p.loadBalancers(ctx), p.volumes(ctx))
}

func (p *pass) wrote(err error) {
	if p.refused == nil && !apierrors.IsNotFound(err) {
		p.refused = err
	}
}

// remove deletes an object unless that is under way, and waits for it.
func (p *pass) remove(ctx context.Context, kind string, object metav1.Object, remove func(context.Context, string, metav1.DeleteOptions) error) {
	p.left = append(p.left, kind+" "+object.GetNamespace()+"/"+object.GetName())
	if object.GetDeletionTimestamp() == nil {
		p.wrote(remove(ctx, object.GetName(), metav1.DeleteOptions{}))
	}
}

func (p *pass) loadBalancers(ctx context.Context) error {
	services, err := p.api.CoreV1().Services("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, service := range services.Items {
		if service.Spec.Type == corev1.ServiceTypeLoadBalancer {
			p.remove(ctx, "Service", &service, p.api.CoreV1().Services(service.Namespace).Delete)
		}
	}
	served, err := p.api.Served(ctx, func(group string) bool { return group == "networking.k8s.io" || group == "gateway.networking.k8s.io" })
	if err != nil {
		return err
	}
	for _, t := range served {
		kind := map[string]string{"ingresses": "Ingress", "gateways": "Gateway"}[t.Resource]
		if kind == "" {
			continue
		}
		list, err := p.api.Metadata.Resource(t).List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for _, object := range list.Items {
			p.remove(ctx, kind, &object, func(ctx context.Context, name string, options metav1.DeleteOptions) error {
				return p.api.Metadata.Resource(t).Namespace(object.Namespace).Delete(ctx, name, options)
			})
		}
	}
	return nil
}
