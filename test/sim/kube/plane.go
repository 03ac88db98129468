package kube

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"davit.dev/davit/internal/localplane"
	"davit.dev/davit/test/sim/core"
)

const (
	impersonateUser  = "Impersonate-User"
	impersonateGroup = "Impersonate-Group"
)

// plane is a seeded control plane and the two ways into it.
type plane struct {
	*localplane.Plane
	// asAdmin may impersonate; asClient has no credentials but the request's own.
	asAdmin, asClient *httputil.ReverseProxy
}

func startPlane(ctx context.Context, dir string, config Config) (*plane, error) {
	apiServer, err := core.FindTool("kube-apiserver")
	if err != nil {
		return nil, err
	}
	running, err := localplane.Start(ctx, localplane.Config{Dir: dir, Programs: filepath.Dir(apiServer), ServiceCIDR: config.ServiceCIDR})
	if err != nil {
		return nil, err
	}
	p := &plane{Plane: running}
	var adminErr, clientErr error
	p.asAdmin, adminErr = proxyTo(p.Admin())
	p.asClient, clientErr = proxyTo(rest.AnonymousClientConfig(p.Admin()))
	if err := errors.Join(adminErr, clientErr, p.seed(ctx, config.Seed), p.bind(ctx, config.GroupRoles)); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func proxyTo(config *rest.Config) (*httputil.ReverseProxy, error) {
	target, err := url.Parse(config.Host)
	if err != nil {
		return nil, err
	}
	settings, err := rest.TLSConfigFor(config)
	if err != nil {
		return nil, err
	}
	return &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport: &http.Transport{TLSClientConfig: settings, MaxIdleConnsPerHost: 32, IdleConnTimeout: time.Minute},
		// Watches are streams, and their clients leave without notice.
		FlushInterval: -1,
		ErrorLog:      log.New(io.Discard, "", 0),
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			refuse(w, apierrors.NewServiceUnavailable("simulator: "+err.Error()))
		},
	}, nil
}

// serve passes a request on as the user, or with its own credentials when there is no user.
func (p *plane) serve(w http.ResponseWriter, r *http.Request, user User) {
	if user.Name == "" {
		p.asClient.ServeHTTP(w, r)
		return
	}
	r = r.Clone(r.Context())
	r.Header.Del("Authorization")
	r.Header.Set(impersonateUser, user.Name)
	r.Header[impersonateGroup] = user.Groups
	p.asAdmin.ServeHTTP(w, r)
}

func (p *plane) seed(ctx context.Context, manifests string) error {
	client, err := dynamic.NewForConfig(p.Admin())
	if err != nil {
		return err
	}
	for documents := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifests)); ; {
		object := &unstructured.Unstructured{}
		if err := documents.Decode(object); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("read the seed: %w", err)
		}
		resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
		if _, err := client.Resource(resource).Namespace(object.GetNamespace()).Create(ctx, object, metav1.CreateOptions{FieldManager: "cloud"}); err != nil {
			return fmt.Errorf("seed %s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
}

// bind returns once each binding is in force, so that no first request is refused by a cache.
// Every role that a cloud grants can read pods.
func (p *plane) bind(ctx context.Context, groupRoles map[string]string) error {
	for group, role := range groupRoles {
		_, err := p.Client().RbacV1().ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: group},
			Subjects:   []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.GroupKind, Name: group}},
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role},
		}, metav1.CreateOptions{})
		if err == nil {
			err = wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
				review, err := p.Client().AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{
					Spec: authorizationv1.SubjectAccessReviewSpec{Groups: []string{group}, ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "get", Resource: "pods"}},
				}, metav1.CreateOptions{})
				return err == nil && review.Status.Allowed, err
			})
		}
		if err != nil {
			return fmt.Errorf("bind %s to %s: %w", group, role, err)
		}
	}
	return nil
}
