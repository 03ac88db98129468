package operator_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"davit.dev/davit/test/harness"
)

// objects reads a stream of YAML as JSON texts in a fixed order.
func objects(t *testing.T, stream string) (all []string) {
	for document := range strings.SplitSeq(stream, "\n---\n") {
		data, err := yaml.YAMLToJSON([]byte(document))
		if err != nil {
			t.Fatal(err)
		}
		if text := string(data); text != "null" && !strings.Contains(text, `"kind":"Namespace"`) {
			all = append(all, text)
		}
	}
	slices.Sort(all)
	return all
}

func TestHelmRendersWhatManifestsPrints(t *testing.T) {
	t.Parallel()
	printed := harness.Davit{}.Expect(t, 0, "operator", "manifests", "--namespace", "ops", "--serve", "platform-ref-aws", "--shards", "a",
		"--image", "davit:1", "--identity-namespaces", "x,y").Stdout
	rendered, err := run("helm", append(os.Environ(), "HOME="+t.TempDir(), "KUBECONFIG="+os.DevNull), "{serve: [platform-ref-aws], shards: [a], image: 'davit:1', args: ['--identity-namespaces=x,y']}",
		"template", "davit", filepath.Join(harness.Root(), "deploy", "chart"), "--namespace", "ops", "--values", "-")
	if err != nil {
		t.Fatal(err)
	}
	if got, want := objects(t, printed), objects(t, rendered); !slices.Equal(got, want) || len(got) != 13 {
		t.Errorf("manifests prints %d objects and helm %d, or they differ", len(got), len(want))
	}

	// The program takes the Deployment's arguments, and gets as far as looking for an API server.
	var deployment appsv1.Deployment
	if err := yaml.Unmarshal([]byte(printed[strings.LastIndex(printed, "\n---\n"):]), &deployment); err != nil {
		t.Fatal(err)
	}
	args := deployment.Spec.Template.Spec.Containers[0].Args
	result := harness.Davit{Env: []string{"KUBECONFIG=" + os.DevNull, "KUBERNETES_SERVICE_HOST="}}.Expect(t, 1, args...)
	if !strings.Contains(result.Stderr, "set KUBECONFIG") || !slices.Contains(args, "--shard=a") {
		t.Errorf("%v: %s", args, result)
	}
}

func TestTheInstallIsLockedDown(tt *testing.T) {
	tt.Parallel()
	t := newTenant(tt, "davit-system", "")
	// The namespace enforces the restricted Pod Security Standard, so a pod that exists has met it.
	t.eventually(func() string {
		pods, err := world.plane.Client().CoreV1().Pods(t.namespace).List(t.Context(), metav1.ListOptions{})
		if t.must(err); len(pods.Items) != 4 {
			return "the two Deployments do not have two pods each:\n" + t.kubectl("", "get", "events")
		}
		return ""
	})
	for _, denied := range []authorizationv1.ResourceAttributes{
		{Verb: "delete", Resource: "secrets"}, {Verb: "create", Resource: "pods"}, {Verb: "get", Resource: "configmaps"},
		{Verb: "delete", Group: "davit.dev", Resource: "clusters"}, {Verb: "create", Group: "davit.dev", Resource: "providerconfigs"},
		{Verb: "update", Group: "coordination.k8s.io", Resource: "leases", Namespace: t.namespace, Name: "another"},
	} {
		review, err := world.plane.Client().AuthorizationV1().SubjectAccessReviews().Create(t.Context(),
			&authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{User: serviceAccount, ResourceAttributes: &denied}}, metav1.CreateOptions{})
		if t.must(err); review.Status.Allowed {
			t.Errorf("the operator may %s %s", denied.Verb, denied.Resource)
		}
	}
}

func TestBadFlagsAreRefusedByName(t *testing.T) {
	t.Parallel()
	for flag, want := range map[string]string{
		"--serve=nothing": "use platform-ref-aws", "--owners=team": "NAMESPACE=OWNER", "--shared-namespaces=a=": "SHARED=NAMESPACE",
		"--identity-namespaces=A B": "not a namespace", "--drift-interval=0": "1s or more", "--shards=A": "cannot name a shard",
	} {
		if result := (harness.Davit{}).Expect(t, 1, "operator", "manifests", flag); !strings.Contains(result.Stderr, want) || result.Stdout != "" {
			t.Errorf("%s: want %q, got %s", flag, want, result)
		}
	}
}
