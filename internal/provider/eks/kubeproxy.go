package eks

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	appsclient "k8s.io/client-go/kubernetes/typed/apps/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/yaml"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/cloud"
	"davit.dev/davit/internal/engine"
)

// The add-on's own settings have no conntrack section in all versions, so the setting goes into the ConfigMap.
// kube-proxy reads that only when it starts, and the annotation on its pods restarts them.
const (
	proxyConfigMap  = "kube-proxy-config"
	proxyAnnotation = v1alpha1.Group + "/conntrack-max-per-core"
)

var kubeProxyKey = engine.Key{Kind: "KubeProxy", Name: "conntrack"}

type kubeProxy struct{ maxPerCore string }

func (k kubeProxy) Fields() []engine.Field {
	return []engine.Field{{Path: "conntrackMaxPerCore", Value: engine.Value(k.maxPerCore)}}
}

type proxyObjects struct {
	configMaps coreclient.ConfigMapInterface
	daemonSets appsclient.DaemonSetInterface
	configMap  *corev1.ConfigMap
	config     map[string]any
}

func (c *cluster) readProxy(ctx context.Context) (*proxyObjects, error) {
	cfg, err := c.RESTConfig(ctx)
	if err != nil {
		return nil, err
	}
	cfg.Timeout = 20 * time.Second
	core, coreErr := coreclient.NewForConfig(cfg)
	apps, appsErr := appsclient.NewForConfig(cfg)
	if err := errors.Join(coreErr, appsErr); err != nil {
		return nil, err
	}
	p := &proxyObjects{configMaps: core.ConfigMaps(metav1.NamespaceSystem), daemonSets: apps.DaemonSets(metav1.NamespaceSystem), config: map[string]any{}}
	if p.configMap, err = p.configMaps.Get(ctx, proxyConfigMap, metav1.GetOptions{}); err != nil {
		return nil, err
	}
	return p, yaml.Unmarshal([]byte(p.configMap.Data["config"]), &p.config)
}

// effectiveConntrack is the value that the running pods were started with, or "" if that is not known.
func (c *cluster) effectiveConntrack(ctx context.Context) (string, error) {
	p, err := c.readProxy(ctx)
	if err != nil {
		return "", err
	}
	daemons, err := p.daemonSets.Get(ctx, addonKubeProxy, metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	n, found, _ := unstructured.NestedFloat64(p.config, "conntrack", "maxPerCore")
	if value := strconv.FormatInt(int64(n), 10); found && value == daemons.Spec.Template.Annotations[proxyAnnotation] {
		return value, nil
	}
	return "", nil
}

func (c *cluster) addKubeProxy(ctx context.Context) {
	n := c.spec.KubeProxy.ConntrackMaxPerCore
	if n == nil {
		return
	}
	write := []engine.Task{func(ctx context.Context) error {
		err := c.writeProxy(ctx, *n)
		if err != nil && !apierrors.IsForbidden(err) {
			return engine.RetryFor(2*time.Minute, "the Kubernetes API", err)
		}
		return err
	}}
	resource := engine.Resource[kubeProxy]{
		Key: kubeProxyKey, Needs: []engine.Key{c.key(), addonKey(addonKubeProxy)}, Want: &kubeProxy{strconv.Itoa(int(*n))},
		Create: func() []engine.Task { return write },
		Update: func(engine.Live[kubeProxy], engine.Diff) []engine.Task { return write },
	}
	if c.serving() {
		value, err := c.effectiveConntrack(ctx)
		if err != nil {
			c.Graph.Unknown(kubeProxyKey, err.Error())
			return
		}
		resource.Live = []engine.Live[kubeProxy]{{Value: kubeProxy{value}}}
	}
	engine.Add(c.Graph, resource)
}

func (c *cluster) writeProxy(ctx context.Context, maxPerCore int32) error {
	p, err := c.readProxy(ctx)
	if err != nil {
		return err
	}
	if err := unstructured.SetNestedField(p.config, int64(maxPerCore), "conntrack", "maxPerCore"); err != nil {
		return err
	}
	text, err := yaml.Marshal(p.config)
	if err != nil {
		return err
	}
	p.configMap.Data = cloud.Merge(p.configMap.Data, map[string]string{"config": string(text)})
	if _, err := p.configMaps.Update(ctx, p.configMap, metav1.UpdateOptions{}); err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `{"spec":{"template":{"metadata":{"annotations":{%q:"%d","kubectl.kubernetes.io/restartedAt":%q}}}}}`,
		proxyAnnotation, maxPerCore, time.Now().UTC().Format(time.RFC3339))
	_, err = p.daemonSets.Patch(ctx, addonKubeProxy, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}
