package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/fleet"
	"davit.dev/davit/internal/provider"
)

// errMissing marks a reference that leads nowhere.
var errMissing = errors.New("create it")

// resolve gathers what the cluster refers to, from where its namespace may reach. It gives no way to a file.
func (p *pass) resolve(ctx context.Context, goal provider.Goal) (in fleet.Input, err error) {
	cluster := p.cluster.value
	in = fleet.Input{Cluster: cluster, Secrets: func(ctx context.Context, ref v1alpha1.SecretRef) ([]byte, error) {
		_, value, err := p.secret(ctx, p.key.Namespace, ref)
		return value, err
	}}
	in.Config, err = p.config(ctx, p.key.Namespace, cluster.Spec.ProviderConfig)
	// Only a namespace that may use the operator's identity can do without; any other is told what is missing.
	if errors.Is(err, errMissing) && p.cluster.ConfigOptional && p.Tenancy.checkConfig(p.key.Namespace, v1alpha1.ProviderConfigSpec{}, "") == nil {
		cluster.Spec.ProviderConfig, err = "", nil
	}
	if err != nil {
		return in, err
	}
	if err := p.Tenancy.checkConfig(p.key.Namespace, in.Config.Spec, cluster.Spec.API.ProxyURL); err != nil || cluster.Spec.Network.Pool == "" {
		return in, refuse(reasonForbidden, err)
	}

	in.Pool, err = find[*v1alpha1.NetworkPool](ctx, p, p.kinds.pools, p.key.Namespace, cluster.Spec.Network.Pool)
	switch {
	case errors.Is(err, errMissing) && goal == provider.Destroy:
		return in, nil
	case err != nil:
		return in, err
	case in.Pool.Spec.Home.Provider == localProvider:
		return in, refuse(reasonForbidden, fmt.Errorf("the NetworkPool %s is at home in the provider local, which the operator never uses; give it a home in a cloud", in.Pool.Name))
	case in.Pool.Spec.Home.ProviderConfig == "":
		return in, nil
	}
	home, err := p.config(ctx, in.Pool.Namespace, in.Pool.Spec.Home.ProviderConfig)
	if err != nil {
		return in, err
	}
	in.PoolConfig = &home
	return in, refuse(reasonForbidden, p.Tenancy.checkConfig(p.key.Namespace, home.Spec, ""))
}

// reach lists where a reference made in a namespace may lead. A shared object serves the tenant,
// so it reaches nothing that the tenant could not, and nothing of the tenant's.
func (p *pass) reach(from string) []string {
	tenant := p.Tenancy.reach(p.key.Namespace)
	return slices.DeleteFunc(p.Tenancy.reach(from), func(namespace string) bool { return !slices.Contains(tenant, namespace) })
}

func (p *pass) config(ctx context.Context, from, name string) (fleet.Config, error) {
	if name == "" {
		return fleet.Config{}, nil
	}
	config, err := find[*v1alpha1.ProviderConfig](ctx, p, p.kinds.configs, from, name)
	if err != nil {
		return fleet.Config{}, err
	}
	values := map[v1alpha1.SecretRef][]byte{}
	for _, ref := range []*v1alpha1.SecretRef{config.Spec.Credentials, config.Spec.AssumeRoleFrom} {
		if ref == nil {
			continue
		}
		secret, value, err := p.secret(ctx, config.Namespace, *ref)
		if err != nil {
			return fleet.Config{}, fmt.Errorf("the credentials of the ProviderConfig %s: %w", name, err)
		}
		p.need(secret)
		values[*ref] = value
	}
	return fleet.Config{Spec: config.Spec, Secrets: func(_ context.Context, ref v1alpha1.SecretRef) ([]byte, error) { return values[ref], nil }}, nil
}

// need records an input that a destroy would read. A shared one is the admin's, and no tenant may hold it.
func (p *pass) need(input client.Object) {
	if input.GetNamespace() == p.key.Namespace {
		p.needed = append(p.needed, input)
	}
}

type validated interface {
	metav1.Object
	Validate() v1alpha1.Problems
}

// find returns the first object of a name, in any served format, among the namespaces within reach.
func find[T validated](ctx context.Context, p *pass, among []*kind, from, name string) (none T, err error) {
	for _, object := range p.cluster.implied {
		if value, ok := object.Value.(T); ok && value.GetName() == name {
			implied := translated[T]{Object: object, companions: p.cluster.companions}
			return value, refuse(reasonInvalid, implied.explain(value.Validate()))
		}
	}
	for _, namespace := range p.reach(from) {
		for _, k := range among {
			at := key{k, types.NamespacedName{Namespace: namespace, Name: name}}
			p.dependOn(at)
			live := newUnstructured(k.GroupVersionKind)
			if err := p.live.Get(ctx, at.NamespacedName, live); apierrors.IsNotFound(err) {
				continue
			} else if err != nil {
				return none, err
			}
			t, err := translate[T](k, live)
			if err == nil {
				err = t.explain(t.value.Validate())
			}
			if err != nil {
				return none, refuse(reasonInvalid, fmt.Errorf("%s: %w", at, err))
			}
			p.need(live)
			return t.value, nil
		}
	}
	return none, fmt.Errorf("there is no %s %q in %s; %w", among[0].Kind, name, strings.Join(p.reach(from), " or "), errMissing)
}

// secret resolves a reference made by an object in the namespace from. It is safe for concurrent use.
func (p *pass) secret(ctx context.Context, from string, ref v1alpha1.SecretRef) (*corev1.Secret, []byte, error) {
	at := key{secrets, types.NamespacedName{Namespace: cmp.Or(ref.Namespace, from), Name: ref.Name}}
	switch {
	case ref.File != "" || ref.Env != "":
		return nil, nil, refuse(reasonForbidden, errors.New("the operator reads no file and no environment variable; give the name and key of a Secret"))
	case !slices.Contains(p.reach(from), at.Namespace):
		return nil, nil, refuse(reasonForbidden, fmt.Errorf("the Secret %s is out of reach of namespace %s; use one in %s, or ask the operator's admin for --shared-namespaces %s=%s",
			at.NamespacedName, p.key.Namespace, from, at.Namespace, p.key.Namespace))
	}
	p.dependOn(at)
	secret := &corev1.Secret{}
	if err := p.live.Get(ctx, at.NamespacedName, secret); apierrors.IsNotFound(err) {
		return nil, nil, fmt.Errorf("there is no Secret %s; create it", at.NamespacedName)
	} else if err != nil {
		return nil, nil, err
	}
	secret.SetGroupVersionKind(secrets.GroupVersionKind)
	value, ok := secret.Data[ref.Key]
	if !ok {
		return nil, nil, fmt.Errorf("the Secret %s has no key %q; add it, or correct the reference", at.NamespacedName, ref.Key)
	}
	return secret, value, nil
}
