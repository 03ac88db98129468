package eks

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"davit.dev/davit/internal/aws"
	"davit.dev/davit/internal/cloud"
	"davit.dev/davit/internal/provider"
)

// tokenLife is a minute less than the server allows.
const tokenLife = 14 * time.Minute

// Token mints a bearer token for the EKS cluster of that name. It makes no call unless a role is assumed.
func Token(ctx context.Context, scope provider.Scope, clusterName string) (token string, expires time.Time, err error) {
	cfg, err := aws.LoadConfig(ctx, scope)
	if err != nil {
		return "", expires, err
	}
	return mint(ctx, cfg, clusterName)
}

func mint(ctx context.Context, cfg sdk.Config, clusterName string) (string, time.Time, error) {
	expires := time.Now().Add(tokenLife)
	keys, err := cfg.Credentials.Retrieve(ctx)
	if err != nil {
		return "", expires, aws.Explain(err)
	}
	if keys.CanExpire && keys.Expires.Before(expires) {
		expires = keys.Expires
	}
	client := sts.NewPresignClient(sts.NewFromConfig(cfg, sts.WithAPIOptions(
		smithyhttp.SetHeaderValue("x-k8s-aws-id", clusterName), smithyhttp.SetHeaderValue("X-Amz-Expires", "60"))))
	signed, err := client.PresignGetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
	if err != nil {
		return "", expires, aws.Explain(err)
	}
	return "k8s-aws-v1." + base64.RawURLEncoding.EncodeToString([]byte(signed.URL)), expires, nil
}

func (c *cluster) server() (*clientcmdapi.Cluster, error) {
	live := c.current()
	if live == nil || live.Endpoint == nil || live.CertificateAuthority == nil {
		return nil, errors.New("the cluster has no endpoint yet; apply it, or wait until it is Ready")
	}
	ca, err := base64.StdEncoding.DecodeString(sdk.ToString(live.CertificateAuthority.Data))
	if err != nil {
		return nil, fmt.Errorf("reading the cluster's certificate authority: %w", err)
	}
	return &clientcmdapi.Cluster{Server: *live.Endpoint, CertificateAuthorityData: ca, ProxyURL: c.spec.API.ProxyURL}, nil
}

func (c *cluster) RESTConfig(context.Context) (*rest.Config, error) {
	server, err := c.server()
	if err != nil {
		return nil, err
	}
	return cloud.RESTConfig(server, cloud.Bearer(func(ctx context.Context) (string, error) {
		token, _, err := mint(ctx, c.Config, c.name)
		return token, err
	}))
}

func (c *cluster) Kubeconfig(_ context.Context, program string) (*clientcmdapi.Cluster, *clientcmdapi.AuthInfo, error) {
	server, err := c.server()
	return server, cloud.ExecAuth(program, c.TokenArgs(c.name)...), err
}
