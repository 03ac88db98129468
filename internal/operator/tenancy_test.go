package operator_test

import (
	"strings"
	"testing"

	"davit.dev/davit/test/sim"
)

func TestATenantReachesOnlyWhatTheAdminAllows(tt *testing.T) {
	tt.Parallel()
	t := newTenant(tt, "team", "sa-east-1")
	trusted, shared, private := newTenant(tt, "trusted", t.region), newTenant(tt, "commons", t.region), newTenant(tt, "private", t.region)
	trusted.shard = t.shard
	t.startOperator("--serve", "platform-ref-aws", "--identity-namespaces", "trusted,commons", "--identity-proxies", "http://127.0.0.1:2",
		"--owners", "team=legacy,trusted=platform", "--shared-namespaces", "commons=team,private=trusted")
	shared.apply(t.goodKeys("common"), configWithKeys("common"), config("common-identity", "{}"),
		config("common-peek", "{credentials: {namespace: team, name: own, key: credentials}}"))
	private.apply(t.goodKeys("hidden"), configWithKeys("hidden"))
	t.apply(t.goodKeys("own"), configWithKeys("own"), config("identity", "{}"),
		config("role", "{assumeRole: 'arn:aws:iam::"+sim.AWSAccount+":role/any'}"),
		config("borrow", "{credentials: {namespace: commons, name: common, key: credentials}}"),
		config("peek", "{credentials: {namespace: private, name: hidden, key: credentials}}"),
		config("elsewhere", "{account: '000000000000', credentials: {name: own, key: credentials}}"),
		"---\n{apiVersion: aws.m.upbound.io/v1beta1, kind: ProviderConfig, metadata: {name: irsa}, spec: {credentials: {source: IRSA}}}\n",
		pool("at-home", "provider: eks, providerConfig: identity"), pool("on-host", "provider: local"))

	const allowed, own, ownIdentity = "ApprovalNeeded", "providerConfig: own", "may not use the operator's own cloud identity"
	cases := []struct {
		who          *tenant
		name         string
		fields       []string
		reason, text string
	}{
		{t, "own-keys", []string{own}, allowed, ""},
		{t, "shared-config", []string{"providerConfig: common"}, allowed, ""},
		{t, "shared-secret", []string{"providerConfig: borrow"}, allowed, ""},
		{t, "allowed-owner", []string{own, "owner: legacy"}, allowed, ""},
		{t, "own-proxy", []string{own, "api: {proxyURL: 'http://127.0.0.1:1'}"}, allowed, ""},
		{trusted, "identity", nil, allowed, ""},
		{trusted, "listed-proxy", []string{"api: {proxyURL: 'http://127.0.0.1:2'}"}, allowed, ""},

		{t, "no-config", nil, "Forbidden", ownIdentity},
		{t, "empty-config", []string{"providerConfig: identity"}, "Forbidden", ownIdentity},
		{t, "role-alone", []string{"providerConfig: role"}, "Forbidden", ownIdentity},
		{t, "shared-identity", []string{"providerConfig: common-identity"}, "Forbidden", ownIdentity},
		{t, "outside-identity", []string{"providerConfig: irsa"}, "Forbidden", ownIdentity},
		{t, "pool-identity", []string{own, "network: {pool: at-home}"}, "Forbidden", ownIdentity},
		{t, "pool-on-host", []string{own, "network: {pool: on-host}"}, "Forbidden", "provider local"},
		{t, "other-owner", []string{own, "owner: platform"}, "Forbidden", "--owners team=platform"},
		{t, "other-secret", []string{"providerConfig: peek"}, "Forbidden", "private/hidden is out of reach"},
		{t, "shared-peek", []string{"providerConfig: common-peek"}, "Forbidden", "team/own is out of reach"},
		{t, "other-config", []string{"providerConfig: hidden"}, "Failed", `no ProviderConfig "hidden" in team or commons`},
		{t, "other-account", []string{"providerConfig: elsewhere"}, "Failed", "pins 000000000000"},
		{t, "folder", []string{own, "charts: [{name: a, chart: ./chart}]"}, "Forbidden", "reads no files"},
		{t, "chart-secret", []string{own, "charts: [{name: a, chart: a, repo: 'http://127.0.0.1:1', secretValues: [{path: a, from: {namespace: private, name: hidden, key: credentials}}]}]"},
			"Forbidden", "private/hidden is out of reach"},
		{t, "invalid", []string{own, "nodePools: [{name: a, labels: {node-role.kubernetes.io/worker: ''}}]"}, "Invalid", "spec.nodePools[0].labels"},
		{trusted, "proxy", []string{"api: {proxyURL: 'http://127.0.0.1:1'}"}, "Forbidden", "--identity-proxies"},
	}
	var documents string
	for _, c := range cases {
		documents += c.who.cluster(c.name, append(c.fields, "approval: Always")...)
	}
	kubectl(t, documents, "apply", "-f", "-")
	for _, c := range cases {
		if c.reason == allowed {
			c.who.await(c.name, reconciling, allowed)
		} else {
			c.who.await(c.name, stalled, c.reason, c.text)
		}
	}
	if writes := t.cloudWrites(); writes > 0 {
		t.Errorf("%d writes reached the cloud", writes)
	}
}

func pool(name, home string) string {
	return "---\n{apiVersion: davit.dev/v1alpha1, kind: NetworkPool, metadata: {name: " + name +
		"}, spec: {cidr: 10.64.0.0/10, prefixLength: 16, home: {region: sa-east-1, " + home + "}}}\n"
}

func TestTheCRDsRefuseAtAdmission(tt *testing.T) {
	tt.Parallel()
	t := newTenant(tt, "admission", "us-west-1")
	t.apply(t.cluster("set", "zones: [us-west-1a, us-west-1b]", "network: {cidr: 10.1.0.0/16}"))
	refused := func(document, want string) {
		t.Helper()
		_, err := run("kubectl", environment(world.admin), document, "apply", "-n", t.namespace, "--dry-run=server", "-f", "-")
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot %v; want %q", document, err, want)
		}
	}
	for want, field := range map[string]string{
		`"Destructive", "Always", "Never"`:   "approval: Sometimes",
		"greater than or equal to 0":         "nodePools: [{name: a, count: -1}]",
		"is below min":                       "nodePools: [{name: a, autoscale: {min: 3, max: 2}}]",
		"Duplicate value":                    "nodePools: [{name: a}, {name: a}]",
		"exclude each other":                 "network: {cidr: 10.1.0.0/16, pool: corp}",
		`unknown field "spec.nodePool"`:      "nodePool: []",
		"the operator reads only Secrets":    "gitops: {url: 'https://git.example.com/a', credentials: {password: {env: TOKEN}}}",
		"spec.charts[0].repo: Invalid value": "charts: [{name: a, chart: a, repo: 'file:///charts'}]",
	} {
		refused(t.cluster("new", field), want)
	}
	refused(strings.Replace(t.cluster("new"), "eks", "local", 1), "local starts processes")
	refused(config("c", "{profile: dev}"), "reads no profile")
	refused(config("c", "{credentials: {file: keys}}"), "reads only Secrets")

	refused(strings.Replace(t.cluster("set"), "us-west-1", "us-west-2", 1), "spec.region: Invalid value")
	refused(t.cluster("set", "owner: other"), "part of the cluster's identity")
	refused(t.cluster("set", "network: {cidr: 10.2.0.0/16}"), "is fixed")
	refused(t.cluster("set", "zones: [us-west-1a]"), "is fixed")
	// A sticky field may be left out, and zones have no order.
	refused(t.cluster("set", "zones: [us-west-1b, us-west-1a]"), "")

	if text := t.kubectl("", "explain", "clusters.spec.nodePools.spot", "--api-version=davit.dev/v1alpha1"); !strings.Contains(text, "the cloud may take back") {
		t.Errorf("kubectl explain says:\n%s", text)
	}
}
