package sim_test

import (
	"encoding/base64"
	"net/http"
	"slices"
	"testing"
	"time"

	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"davit.dev/davit/internal/localplane"
)

func tokenOf(url string) string {
	return "k8s-aws-v1." + base64.RawURLEncoding.EncodeToString([]byte(url))
}

// token is made as aws-iam-authenticator makes one, by the SDK's presigner.
func (c client) token(cluster string) string {
	return tokenOf(must(sts.NewPresignClient(c.sts).PresignGetCallerIdentity(ctx, &sts.GetCallerIdentityInput{}, sts.WithPresignClientFromClientOptions(
		sts.WithAPIOptions(smithyhttp.SetHeaderValue("x-k8s-aws-id", cluster), smithyhttp.SetHeaderValue("X-Amz-Expires", "60"))))).URL)
}

func (c client) tokenSignedAt(moment time.Time, header http.Header) string {
	const emptyBody = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
	request := must(http.NewRequest(http.MethodGet, simulator.URL()+"/?Action=GetCallerIdentity&Version=2011-06-15&X-Amz-Expires=60", nil))
	request.Header = header
	url, _, err := v4.NewSigner().PresignHTTP(ctx, must(c.config.Credentials.Retrieve(ctx)), request, emptyBody, "sts", region, moment)
	return tokenOf(must(url, err))
}

func (c client) kube(token string) kubernetes.Interface {
	k := c.cluster()
	return must(kubernetes.NewForConfig(&rest.Config{Host: *k.Endpoint, BearerToken: token, QPS: -1,
		TLSClientConfig: rest.TLSClientConfig{CAData: must(base64.StdEncoding.DecodeString(*k.CertificateAuthority.Data))}}))
}

// The subtests share one API server, which takes seconds to start.
func TestClusterEndpoint(t *testing.T) {
	s := withCluster(t)
	in := s.groupInput("batch")
	in.Labels, in.Taints = map[string]string{"workload": "batch"}, []types.Taint{batchTaint}
	must(s.eks.CreateNodegroup(ctx, in))
	for name, test := range map[string]func(site){"seed": testSeed, "tokens": testTokens, "access": testAccess, "nodes": testNodes} {
		t.Run(name, func(t *testing.T) {
			s.t = t
			test(s)
		})
	}
}

func testSeed(s site) {
	kube := must(kubernetes.NewForConfig(must(simulator.EKS().Admin(region, *prod))))
	var get metav1.GetOptions
	s.equal("lookups", []error{
		failure(kube.CoreV1().ConfigMaps("kube-system").Get(ctx, "kube-proxy-config", get)),
		failure(kube.AppsV1().DaemonSets("kube-system").Get(ctx, "kube-proxy", get)),
		failure(kube.AppsV1().DaemonSets("kube-system").Get(ctx, "aws-node", get)),
		failure(kube.StorageV1().StorageClasses().Get(ctx, "gp2", get)),
		failure(kube.CoreV1().RESTClient().Get().AbsPath("/apis/crd.k8s.amazonaws.com/v1alpha1/eniconfigs").DoRaw(ctx)),
	}, make([]error, 5))
	s.equal("service range", must(kube.CoreV1().Services("default").Get(ctx, "kubernetes", get)).Spec.ClusterIP, "172.20.0.1")
}

func testTokens(s site) {
	named := http.Header{"X-K8s-Aws-Id": {*prod}}
	stranger, _ := s.user("stranger")
	key := must(s.config.Credentials.Retrieve(ctx)).AccessKeyID
	for name, test := range map[string]struct {
		token    string
		accepted bool
	}{
		"fresh":             {s.token(*prod), true},
		"14 minutes old":    {s.tokenSignedAt(time.Now().Add(-14*time.Minute), named), true},
		"16 minutes old":    {s.tokenSignedAt(time.Now().Add(-16*time.Minute), named), false},
		"without a cluster": {s.tokenSignedAt(time.Now(), http.Header{}), false},
		"another cluster's": {s.token("staging"), false},
		"a wrong secret":    {s.as(&key, new("wrong"), nil).token(*prod), false},
		"no access entry":   {stranger.token(*prod), false},
		"none":              {"", false},
	} {
		_, err := s.kube(test.token).CoreV1().Namespaces().List(ctx, metav1.ListOptions{})
		if test.accepted && err != nil || !test.accepted && !apierrors.IsUnauthorized(err) {
			s.t.Errorf("%s: got %v, want accepted to be %t", name, err, test.accepted)
		}
	}
}

func testAccess(s site) {
	admin := s.kube(s.token(*prod))
	must(admin.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "team-a"}}, metav1.CreateOptions{}))
	must(admin.RbacV1().ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "auditors"}, Subjects: []rbacv1.Subject{{Kind: "Group", Name: "auditors"}}, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "view"},
	}, metav1.CreateOptions{}))
	enter := func(name string, groups ...string) (kubernetes.Interface, *string) {
		role := s.humanRole(name)
		must(s.eks.CreateAccessEntry(ctx, &eks.CreateAccessEntryInput{ClusterName: prod, PrincipalArn: role, KubernetesGroups: groups}))
		return s.kube(s.assume(role).token(*prod)), role
	}
	rights := func(kube kubernetes.Interface) (held []string) {
		var list metav1.ListOptions
		settings := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{GenerateName: "probe"}}
		for right, err := range map[string]error{
			"pods":          failure(kube.CoreV1().Pods("team-a").List(ctx, list)),
			"secrets":       failure(kube.CoreV1().Secrets("team-a").List(ctx, list)),
			"roles":         failure(kube.RbacV1().Roles("team-a").List(ctx, list)),
			"nodes":         failure(kube.CoreV1().Nodes().List(ctx, list)),
			"write":         failure(kube.CoreV1().ConfigMaps("team-a").Create(ctx, settings, metav1.CreateOptions{})),
			"write-default": failure(kube.CoreV1().ConfigMaps("default").Create(ctx, settings, metav1.CreateOptions{})),
		} {
			if err == nil {
				held = append(held, right)
			} else if !apierrors.IsForbidden(err) {
				s.t.Errorf("%s: %v", right, err)
			}
		}
		slices.Sort(held)
		return held
	}
	for _, test := range []struct {
		policy, want string
		namespaces   []string
	}{
		{"ClusterAdmin", "[nodes pods roles secrets write write-default]", nil},
		{"Admin", "[pods roles secrets write]", []string{"team-a"}},
		{"Edit", "[pods secrets write]", []string{"team-*"}},
		{"View", "[pods]", nil},
		{"AdminView", "[nodes pods roles secrets]", nil},
	} {
		kube, role := enter(test.policy)
		s.equal("before "+test.policy, rights(kube), "[]")
		must(s.grant(role, test.policy, test.namespaces...))
		s.equal(test.policy, rights(kube), test.want)
	}

	auditor, _ := enter("auditor", "auditors")
	s.equal("by group", rights(auditor), "[pods]")
	must(s.iam.DeleteRole(ctx, &iam.DeleteRoleInput{RoleName: new("auditor")}))
	_, err := s.kube(s.assume(s.humanRole("auditor")).token(*prod)).CoreV1().Pods("team-a").List(ctx, metav1.ListOptions{})
	s.equal("a remade role is unauthorized", apierrors.IsUnauthorized(err), true)
}

func testNodes(s site) {
	kube := s.kube(s.token(*prod))
	check := func(want int) []corev1.Node {
		s.t.Helper()
		nodes := must(kube.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: "eks.amazonaws.com/nodegroup=batch,workload=batch"})).Items
		var names []string
		for _, node := range nodes {
			names = append(names, node.Name)
		}
		s.equal("ready", localplane.CountReady(nodes), want)
		s.equal("names", names, slices.Sorted(slices.Values(s.instanceNames("batch"))))
		return nodes
	}
	s.equal("taint", localplane.TaintsOf(&check(2)[0])[0].ToString(), "batch=true:NoSchedule")
	must(s.eks.UpdateNodegroupConfig(ctx, &eks.UpdateNodegroupConfigInput{ClusterName: prod, NodegroupName: new("batch"),
		ScalingConfig: &types.NodegroupScalingConfig{MaxSize: new(int32(3)), DesiredSize: new(int32(3))}, Taints: &types.UpdateTaintsPayload{RemoveTaints: []types.Taint{batchTaint}}}))
	s.equal("taints", localplane.TaintsOf(&check(3)[0]), "[]")
	s.equal("resize", simulator.EKS().Resize(region, *prod, "batch", 1), nil)
	check(1)
	must(s.eks.DeleteNodegroup(ctx, &eks.DeleteNodegroupInput{ClusterName: prod, NodegroupName: new("batch")}))
	check(0)
}
