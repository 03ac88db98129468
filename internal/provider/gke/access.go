package gke

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"

	"google.golang.org/api/container/v1"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"davit.dev/davit/internal/cloud"
)

func endpointOf(live *container.Cluster) string {
	address := live.Endpoint
	if endpoints := ipEndpoints(live); !endpoints.EnablePublicEndpoint {
		address = cmp.Or(endpoints.PrivateEndpoint, address)
	}
	if address == "" {
		return ""
	}
	return "https://" + address
}

func (c *cluster) server() (*clientcmdapi.Cluster, error) {
	live := c.current()
	if live == nil || endpointOf(live) == "" {
		return nil, errors.New("the cluster has no endpoint yet; apply it, or wait until it is Ready")
	}
	ca, err := base64.StdEncoding.DecodeString(value(live.MasterAuth).ClusterCaCertificate)
	if err != nil {
		return nil, fmt.Errorf("reading the cluster's certificate authority: %w", err)
	}
	return &clientcmdapi.Cluster{Server: endpointOf(live), CertificateAuthorityData: ca, ProxyURL: c.spec.API.ProxyURL}, nil
}

func (c *cluster) RESTConfig(context.Context) (*rest.Config, error) {
	server, err := c.server()
	if err != nil {
		return nil, err
	}
	return cloud.RESTConfig(server, cloud.Bearer(c.signIn.accessToken))
}

func (c *cluster) Kubeconfig(_ context.Context, program string) (*clientcmdapi.Cluster, *clientcmdapi.AuthInfo, error) {
	server, err := c.server()
	return server, cloud.ExecAuth(program, "token", providerName, c.name, "--region", c.region), err
}
