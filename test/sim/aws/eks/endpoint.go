package eks

import (
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"davit.dev/davit/test/sim/core"
	"davit.dev/davit/test/sim/kube"
)

// TokenPrefix starts every bearer token made from AWS credentials.
const TokenPrefix = "k8s-aws-v1."

// adminViewRole is defined in seed.yaml.
const adminViewRole = "eks:admin-view"

//go:embed seed.yaml
var seed string

// policyGroup is the Kubernetes group through which an access policy's role is bound.
func policyGroup(name string) string { return "eks:access-policy:" + name }

func (c call) endpointConfig(k *cluster) kube.Config {
	groupRoles := map[string]string{}
	for name, role := range policyRoles {
		groupRoles[policyGroup(name)] = role
	}
	return kube.Config{
		ServiceCIDR: *k.KubernetesNetworkConfig.ServiceIpv4Cidr,
		Seed:        seed,
		GroupRoles:  groupRoles,
		TokenPrefix: TokenPrefix,
		Authenticate: func(token, namespace string) (user kube.User, err error) {
			c.timeline.Read(func() { user, err = c.authenticate(k, token, namespace) })
			return user, err
		},
	}
}

// authenticate maps a token to a user, with the groups of the policies whose scope has the namespace.
func (c call) authenticate(k *cluster, token, namespace string) (kube.User, error) {
	caller, err := c.backend.VerifyToken(token, *k.Name)
	if err != nil {
		return kube.User{}, err
	}
	e := k.entries[caller.Principal]
	if e == nil {
		return kube.User{}, fmt.Errorf("%s has no access entry", caller.Principal)
	}
	if e.principalID != caller.PrincipalID {
		return kube.User{}, errors.New("the access entry is for an earlier principal of the same name")
	}
	user := kube.User{
		Name: strings.NewReplacer("{{SessionName}}", strings.ReplaceAll(caller.Session, "@", "-"), "{{SessionNameRaw}}", caller.Session,
			"{{EC2PrivateDNSName}}", caller.Session).Replace(*e.Username),
		Groups: slices.Clone(e.KubernetesGroups),
	}
	for arn, policy := range e.policies {
		inScope := namespace != "" && slices.ContainsFunc(policy.AccessScope.Namespaces, func(pattern string) bool { return core.Glob(pattern, namespace) })
		if inScope || policy.AccessScope.Type == types.AccessScopeTypeCluster {
			user.Groups = append(user.Groups, policyGroup(strings.TrimPrefix(arn, policyPrefix)))
		}
	}
	return user, nil
}
