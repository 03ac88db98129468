package aks

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	acs "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v9"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"davit.dev/davit/internal/cloud"
	"davit.dev/davit/internal/engine"
	"davit.dev/davit/internal/incluster/kubeapi"
)

// kubeconfig asks AKS for the API's address and authority. It takes nothing else from the answer, which could name a program.
func (c *cluster) kubeconfig(ctx context.Context) (*clientcmdapi.Cluster, error) {
	live := c.now.Load()
	switch {
	case live == nil || stateOf(live) == stateCreating:
		return nil, errors.New("the cluster has no endpoint yet; apply it, or wait until it is Ready")
	case !val(val(live.Properties.AADProfile).Managed):
		return nil, errors.New("the cluster does not sign in through Entra, so Davit cannot mint its tokens; turn that on with az aks update --enable-aad --enable-azure-rbac")
	}
	var answer acs.CredentialResults
	if err := c.do(ctx, call{method: http.MethodPost, ref: c.ref().below("listClusterUserCredential"), into: &answer}); err != nil {
		return nil, err
	}
	for _, entry := range answer.Kubeconfigs {
		config, err := clientcmd.Load(entry.Value)
		if err != nil {
			return nil, fmt.Errorf("reading the kubeconfig from AKS: %w", err)
		}
		for _, server := range config.Clusters {
			known := clientcmdapi.Cluster{Server: server.Server, CertificateAuthorityData: server.CertificateAuthorityData}
			c.servers.Store(val(live.Properties.ResourceUID), known)
			known.ProxyURL = c.spec.API.ProxyURL
			return &known, nil
		}
	}
	return nil, errors.New("the kubeconfig from AKS names no server; wait until the cluster is Ready")
}

func (c *cluster) RESTConfig(ctx context.Context) (*rest.Config, error) {
	server, err := c.kubeconfig(ctx)
	if err != nil {
		return nil, err
	}
	return cloud.RESTConfig(server, cloud.Bearer(func(ctx context.Context) (string, error) {
		token, err := c.credential.token(ctx, serverScope)
		return token.Token, err
	}))
}

func (c *cluster) Kubeconfig(ctx context.Context, program string) (*clientcmdapi.Cluster, *clientcmdapi.AuthInfo, error) {
	server, err := c.kubeconfig(ctx)
	return server, cloud.ExecAuth(program, "token", providerName, c.name, "--region", c.region), err
}

func (c *cluster) Used() bool { return val(val(c.now.Load()).Tags[tagCharts]) != "" }

func (c *cluster) Use(ctx context.Context) error { return c.use(ctx) }

// useTask records in the mark that the cluster has charts, and waits until the caller may install them. All charts share it.
func (c *cluster) useTask() engine.Task {
	var mu sync.Mutex
	steps := guard(c.awaitRights)
	record := guard(c.editCluster("the cluster's mark to change", func(body *managedCluster) { body.Tags[tagCharts] = new(flag(true)) }))
	var begun bool
	return func(ctx context.Context) error {
		mu.Lock()
		defer mu.Unlock()
		if !begun && !c.Used() {
			steps = append(record, steps...)
		}
		for begun = true; len(steps) > 0; steps = steps[1:] {
			if err := steps[0](ctx); err != nil {
				return err
			}
		}
		return nil
	}
}

// awaitRights waits for the creator's new role, which takes minutes to reach the API server.
func (c *cluster) awaitRights(ctx context.Context) error {
	if c.live != nil && stateOf(c.live) != stateCreating {
		return nil
	}
	api, err := kubeapi.Open(ctx, c.RESTConfig)
	if err != nil {
		return err
	}
	// Any other failure is for the chart's own calls to explain.
	if _, err := api.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{}); apierrors.IsForbidden(err) {
		return engine.RetryFor(15*time.Minute, "the creator's role to reach the cluster", err)
	}
	return nil
}
