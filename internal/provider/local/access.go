package local

import (
	"context"
	"encoding/base64"
	"fmt"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/localplane"
)

// kubeconfigLife bounds the use of a kubeconfig that has strayed, since a certificate cannot be revoked.
const kubeconfigLife = 365 * 24 * time.Hour

// access reads the folder on every call, because the steps of an apply make the CA and may move the port.
type access struct{ *folder }

func (a access) open() (*record, *localplane.Authority, error) {
	r, err := a.mustLoad()
	if err != nil {
		return nil, nil, err
	}
	ca, err := localplane.LoadAuthority(a.path)
	if err != nil {
		return nil, nil, fmt.Errorf("reading the cluster's CA: %w", err)
	}
	return r, ca, nil
}

func (a access) RESTConfig(context.Context) (*rest.Config, error) {
	r, ca, err := a.open()
	if err != nil {
		return nil, err
	}
	return ca.Admin(localplane.Endpoint(r.Port))
}

func (a access) client(ctx context.Context) (kubernetes.Interface, error) {
	config, err := a.RESTConfig(ctx)
	if err != nil {
		return nil, err
	}
	return kubernetes.NewForConfig(config)
}

func (a access) Kubeconfig(context.Context, string) (*clientcmdapi.Cluster, *clientcmdapi.AuthInfo, error) {
	r, ca, err := a.open()
	if err != nil {
		return nil, nil, err
	}
	pair, err := ca.Client(r.Owner, []string{localplane.MastersGroup}, kubeconfigLife)
	if err != nil {
		return nil, nil, err
	}
	return &clientcmdapi.Cluster{Server: localplane.Endpoint(r.Port), CertificateAuthorityData: ca.CertPEM()},
		&clientcmdapi.AuthInfo{ClientCertificateData: pair.Cert, ClientKeyData: pair.Key}, nil
}

func (a access) Outputs() v1alpha1.Outputs {
	r, ca, err := a.open()
	if err != nil {
		return v1alpha1.Outputs{}
	}
	return v1alpha1.Outputs{
		ClusterName: r.Name,
		Endpoint:    localplane.Endpoint(r.Port),
		CA:          base64.StdEncoding.EncodeToString(ca.CertPEM()),
		OIDCIssuer:  localplane.Issuer,
		ServiceCIDR: r.ServiceCIDR,
	}
}

func (a access) Used() bool {
	r, err := a.load()
	return err != nil || r != nil && r.Used && !r.Deleting
}

func (a access) Use(context.Context) error {
	if r, err := a.mustLoad(); err != nil || r.Used {
		return err
	}
	return a.edit(func(r *record) { r.Used = true })
}
