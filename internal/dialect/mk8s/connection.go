package mk8s

import (
	"crypto/sha256"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/dialect"
)

const (
	// secretKey is where the vendor's keypair secrets have the private key.
	secretKey = "secretKey"
	// The sub-user for the controllers of a cluster whose connection has none, and the end of its Secret's name.
	controllerUser   = "davit_controller"
	controllerSuffix = "-controller"
)

var secretLink = regexp.MustCompile(`^/(?:org/[\w.-]+)?/secret/([\w.-]{1,64})$`)

// connection makes the ProviderConfig, once for all clusters that have the same connection.
func (t *translator) connection(spec *v1alpha1.ClusterSpec, in connection) {
	at := tritonAt.Field("connection")
	var host string
	if parsed, err := url.Parse(in.URL); err == nil {
		host = parsed.Hostname()
	}
	// Nothing leaves the machine in the clear through a tunnel or to a simulator.
	if address, _ := netip.ParseAddr(host); address.IsLoopback() {
		t.URL(at.Field("url"), in.URL, "https", "http")
	} else if t.Require(at.Field("url"), in.URL, "give the https URL of CloudAPI") {
		t.URL(at.Field("url"), in.URL, "https")
	}
	spec.Region = datacenter(host)
	t.from("spec.region", at.Field("url"), nil)
	t.Require(at.Field("account"), in.Account, "give the account's login")
	const remedy = "write //secret/NAME, and pass a Secret of that name with the key " + secretKey
	key := v1alpha1.SecretRef{Name: "missing", Key: secretKey}
	// The text is not repeated, since it may be the key itself.
	if link := secretLink.FindStringSubmatch(in.PrivateKeySecretLink); link != nil {
		key.Name = link[1]
	} else if t.Require(at.Field("privateKeySecretLink"), in.PrivateKeySecretLink, remedy) {
		t.Add(at.Field("privateKeySecretLink"), "is not a link to a secret; %s", remedy)
	}
	t.controller(spec, at.Field("user"), in.User, key)

	digest := sha256.Sum256([]byte(strings.Join([]string{in.URL, in.Account, in.User, key.Name}, "\n")))
	spec.ProviderConfig = fmt.Sprintf("mk8s-%x", digest[:6])
	if t.configs[spec.ProviderConfig] {
		return
	}
	t.configs[spec.ProviderConfig] = true
	t.all.Objects = append(t.all.Objects, dialect.Object{
		Value: &v1alpha1.ProviderConfig{
			TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.APIVersion, Kind: v1alpha1.KindProviderConfig},
			ObjectMeta: metav1.ObjectMeta{Name: spec.ProviderConfig},
			Spec:       v1alpha1.ProviderConfigSpec{Credentials: &key, Triton: v1alpha1.TritonConnection{URL: in.URL, Account: in.Account, User: in.User}},
		},
		Source:  t.index,
		Origins: map[v1alpha1.Path]dialect.Origin{"": t.origin(at), "spec.triton.url": t.origin(at.Field("url"))},
	})
}

var datacenterName = regexp.MustCompile(`^[a-z]([a-z0-9-]{0,61}[a-z0-9])?$`)

// datacenter names the region, which the format does not have, after the host of CloudAPI.
// The region is part of a cluster's identity, so this must never change.
func datacenter(host string) string {
	for label := range strings.SplitSeq(strings.ToLower(host), ".") {
		if label != "api" && label != "cloudapi" && datacenterName.MatchString(label) {
			return label
		}
	}
	return "triton"
}

// controller chooses as whom the autoscaler and the balancers' controller call Triton.
// The key of the account itself never goes into a cluster.
func (t *translator) controller(spec *v1alpha1.ClusterSpec, at v1alpha1.Path, user string, key v1alpha1.SecretRef) {
	if spec.Triton.LoadBalancer.Manual == nil && !slices.ContainsFunc(spec.NodePools, func(p v1alpha1.NodePool) bool { return p.Autoscale != nil }) {
		return
	}
	if t.from("spec.triton.controller", at, nil); user == "" {
		user, key.Name = controllerUser, key.Name+controllerSuffix
		t.all.Note(t.origin(at), "is not set, and the account's own key stays out of the cluster; its controllers act as the sub-user %s, "+
			"with the key in the Secret %s", user, key.Name)
	}
	spec.Triton.Controller = &v1alpha1.TritonController{User: user, Key: key}
}
