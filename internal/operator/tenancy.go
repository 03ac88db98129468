package operator

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/provider"
)

// anyone stands for every namespace or every owner.
const anyone = "*"

// Tenancy is what the admin allows each namespace. The zero value allows it nothing beyond itself.
type Tenancy struct {
	// IdentityNamespaces may use the operator's own cloud identity.
	IdentityNamespaces []string
	// Owners holds NAMESPACE=OWNER: an owner that a namespace may use besides its own name.
	Owners []string
	// SharedNamespaces holds SHARED, which is shared with all, or SHARED=NAMESPACE.
	SharedNamespaces []string
	// Proxies are the values of api.proxyURL that the operator's own identity may pass through.
	Proxies []string
}

// Validate refuses an entry that could never match, since it would look like a grant and be none.
func (t Tenancy) Validate() error {
	isNamespace := func(text string) bool { return len(validation.IsDNS1123Label(text)) == 0 }
	for _, entry := range t.IdentityNamespaces {
		if entry != anyone && !isNamespace(entry) {
			return fmt.Errorf("--identity-namespaces: %q is not a namespace; name one, or * for all", entry)
		}
	}
	for _, entry := range t.Owners {
		if namespace, owner, _ := strings.Cut(entry, "="); owner == "" || namespace != anyone && !isNamespace(namespace) {
			return fmt.Errorf("--owners: cannot read %q; write NAMESPACE=OWNER", entry)
		}
	}
	for _, entry := range t.SharedNamespaces {
		if shared, with, limited := strings.Cut(entry, "="); !isNamespace(shared) || limited && with != anyone && !isNamespace(with) {
			return fmt.Errorf("--shared-namespaces: cannot read %q; write SHARED, or SHARED=NAMESPACE", entry)
		}
	}
	return nil
}

func matches(pattern, name string) bool { return pattern == anyone || pattern == name }

// reach lists the namespaces that an object in namespace may read from, in the order of search.
func (t Tenancy) reach(namespace string) []string {
	reach := []string{namespace}
	for _, entry := range t.SharedNamespaces {
		if shared, with, limited := strings.Cut(entry, "="); (!limited || matches(with, namespace)) && !slices.Contains(reach, shared) {
			reach = append(reach, shared)
		}
	}
	return reach
}

func (t Tenancy) mayOwn(namespace, owner string) bool {
	return owner == namespace || slices.ContainsFunc(t.Owners, func(entry string) bool {
		who, what, _ := strings.Cut(entry, "=")
		return matches(who, namespace) && matches(what, owner)
	})
}

// localProvider starts processes on the host that runs it.
const localProvider = "local"

// checkCluster refuses what the CLI may do for its user and the operator may not do for a tenant.
// The CRDs refuse some of it too, but an object can be older than its CRD or come from another format.
func (t Tenancy) checkCluster(namespace string, c *v1alpha1.Cluster, goal provider.Goal) error {
	var p v1alpha1.Problems
	if c.Spec.Provider == localProvider {
		p.Add("spec.provider", "local starts processes, which the operator never does; run davit apply for it")
	}
	if owner := c.Owner(); !t.mayOwn(namespace, owner) {
		p.Add("spec.owner", "namespace %s may not use the owner %s; ask the operator's admin for --owners %s=%s", namespace, owner, namespace, owner)
	}
	for i, chart := range c.Spec.Charts {
		if goal != provider.Destroy && chart.Source() == v1alpha1.ChartFromFolder {
			p.Add(v1alpha1.Path("spec.charts").Index(i).Field("chart"), "names a folder, and the operator reads no files; add repo, or give a URL")
		}
	}
	return p.Err()
}

// checkConfig decides whether a cluster in namespace may go into the cloud as config says.
func (t Tenancy) checkConfig(namespace string, config v1alpha1.ProviderConfigSpec, proxy string) error {
	switch {
	case config.Profile != "":
		return errors.New("the ProviderConfig names a profile, and the operator reads none; name a Secret in its credentials")
	case config.Credentials != nil:
		return nil
	// Without credentials, even a role is assumed by the operator itself.
	case !slices.ContainsFunc(t.IdentityNamespaces, func(entry string) bool { return matches(entry, namespace) }):
		return fmt.Errorf("namespace %s may not use the operator's own cloud identity; name a ProviderConfig that has credentials, or ask the operator's admin for --identity-namespaces %s", namespace, namespace)
	case config.Triton.URL != "":
		return errors.New("spec.triton.url would be sent requests signed with the operator's own key; name a Secret in the ProviderConfig's credentials")
	case proxy != "" && !slices.Contains(t.Proxies, proxy):
		return errors.New("spec.api.proxyURL would carry tokens of the operator's own cloud identity; name a ProviderConfig that has credentials, or ask the operator's admin to list the proxy in --identity-proxies")
	}
	return nil
}
