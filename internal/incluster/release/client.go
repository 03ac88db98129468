package release

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/kube"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	"helm.sh/helm/v4/pkg/storage"
	"helm.sh/helm/v4/pkg/storage/driver"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/cli-runtime/pkg/resource"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"davit.dev/davit/internal/incluster/kubeapi"
)

// Under Helm's own name as field manager, helm upgrade and helm rollback meet no conflicts on Davit's releases.
var nameFieldManager = sync.OnceFunc(func() { kube.ManagedFieldsManager = "helm" })

// configure sets Helm up for one action in one namespace. spare names the objects that the action must not delete.
func configure(ctx context.Context, api *kubeapi.API, namespace string, spare func(*resource.Info) bool) (*action.Configuration, error) {
	nameFieldManager()
	config := rest.CopyConfig(api.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return gate{ctx, next} })
	direct, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	client, err := kubeapi.Open(ctx, func(context.Context) (*rest.Config, error) { return config, nil })
	if err != nil {
		return nil, err
	}
	cached := memory.NewMemCacheClient(direct)
	access := &getter{config, namespace, cached, restmapper.NewDeferredDiscoveryRESTMapper(cached)}

	objects := kube.New(access)
	objects.SetLogger(slog.DiscardHandler)
	secrets := driver.NewSecrets(client.CoreV1().Secrets(namespace))
	secrets.SetLogger(slog.DiscardHandler)
	cfg := action.NewConfiguration(action.ConfigurationSetLogger(slog.DiscardHandler))
	cfg.RESTClientGetter, cfg.KubeClient, cfg.Releases = access, &objectClient{objects, spare}, storage.Init(secrets)
	cfg.HookOutputFunc = func(_, _, _ string) io.Writer { return io.Discard }
	return cfg, nil
}

// gate stops Helm's calls when the apply ends or loses its lease. Most of them take no context.
type gate struct {
	ctx  context.Context
	next http.RoundTripper
}

func (g gate) RoundTrip(request *http.Request) (*http.Response, error) {
	if g.ctx.Err() != nil {
		return nil, context.Cause(g.ctx)
	}
	return g.next.RoundTrip(request)
}

// getter leads Helm to one cluster. Helm's own would read the user's kubeconfig and keep discovery on disk.
type getter struct {
	config    *rest.Config
	namespace string
	discovery discovery.CachedDiscoveryInterface
	mapper    meta.ResettableRESTMapper
}

func (g *getter) ToRESTConfig() (*rest.Config, error) { return rest.CopyConfig(g.config), nil }

func (g *getter) ToDiscoveryClient() (discovery.CachedDiscoveryInterface, error) {
	return g.discovery, nil
}

func (g *getter) ToRESTMapper() (meta.RESTMapper, error) { return g.mapper, nil }

func (g *getter) ToRawKubeConfigLoader() clientcmd.ClientConfig {
	return clientcmd.NewDefaultClientConfig(clientcmdapi.Config{}, &clientcmd.ConfigOverrides{Context: clientcmdapi.Context{Namespace: g.namespace}})
}

// objectClient is Helm's client, but for how it reads manifests.
type objectClient struct {
	*kube.Client
	spare func(*resource.Info) bool
}

// Build parses a manifest. Helm asks to validate those it is about to apply, and not those of earlier revisions.
//
// Validation is left to the server, which does it anyway, and that saves fetching the OpenAPI documents.
// In an earlier revision, a kind that the cluster no longer serves has no objects left, so it is passed over:
// Helm alone could neither upgrade nor uninstall such a release.
func (c *objectClient) Build(reader io.Reader, validate bool) (kube.ResourceList, error) {
	if validate {
		return c.Client.Build(reader, false)
	}
	manifest, err := io.ReadAll(reader)
	if err != nil {
		return nil, err
	}
	resources, err := c.Client.Build(bytes.NewReader(manifest), false)
	if unserved(err) {
		resources, err = nil, nil
		for _, document := range releaseutil.SplitManifests(string(manifest)) {
			some, err := c.Client.Build(strings.NewReader(document), false)
			if err != nil && !unserved(err) {
				return nil, err
			}
			resources = append(resources, some...)
		}
	}
	return resources.Filter(func(info *resource.Info) bool { return c.spare == nil || !c.spare(info) }), err
}

// unserved goes by the text, because the builder does not keep the error's type.
func unserved(err error) bool {
	return err != nil && strings.Contains(err.Error(), "no matches for kind")
}
