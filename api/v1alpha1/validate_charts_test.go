package v1alpha1

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

func TestChartProblemsNameTheirField(t *testing.T) {
	const git = `url: "https://git.example.com/fleet.git"`
	for _, test := range []struct{ spec, want string }{
		{`{monitoring: {}, charts: [{name: a, chart: ./a, after: [kube-prometheus-stack]}, {name: a, namespace: b, chart: "oci://r.example.com/a", version: 1.x}]}`, ""},
		{`charts: [{name: My_App, chart: a}]`, "spec.charts[0].name: "},
		{`charts: [{name: a, chart: a}, {name: a, namespace: default, chart: a}]`, `spec.charts[1]: "default/a" is already given`},
		{`charts: [{name: a, chart: a, namespace: a.b}]`, "spec.charts[0].namespace: "},
		{`charts: [{name: a, chart: a, repo: "https://ci:hush@example.com"}]`, "spec.charts[0].repo: holds a password"},
		{`charts: [{name: a, chart: stable/a, repo: "https://example.com"}]`, "spec.charts[0].chart: is not a name"},
		{`charts: [{name: a, chart: "ftp://example.com/a.tgz"}]`, "spec.charts[0].chart: is not a usable URL"},
		{`charts: [{name: a, chart: a, version: latest}]`, "spec.charts[0].version: "},
		{`charts: [{name: a, chart: a, values: [1]}]`, "spec.charts[0].values: is not a map"},
		{`charts: [{name: a, chart: a, timeout: 0s}]`, "spec.charts[0].timeout: "},
		{`charts: [{name: a, chart: a, after: [a]}]`, "spec.charts[0].after[0]: makes a wait for itself"},
		{`charts: [{name: a, chart: a, after: [issuer]}, {name: issuers, chart: a}]`, `spec.charts[0].after[0]: "issuer" is not known; did you mean issuers?`},
		{`charts: [{name: a, chart: a, credentials: {username: {env: A}, password: {env: B}}}]`, "spec.charts[0].credentials: has no effect"},
		{`charts: [{name: a, chart: a, secretValues: [{path: a..b, from: {env: A}}]}]`, "spec.charts[0].secretValues[0].path: "},
		{`monitoring: {secretValues: [{path: a, from: {}}]}`, "spec.monitoring.secretValues[0].from: needs exactly one source"},
		{`gitops: {url: "git@example.com:fleet.git"}`, "spec.gitops.url: is not a usable URL"},
		{`gitops: {` + git + `, ref: main}`, `spec.gitops.ref: "main" is not a full Git ref`},
		{`gitops: {` + git + `, interval: 5 minutes}`, "spec.gitops.interval: "},
		{`gitops: {` + git + `, timeout: 1h}`, `spec.gitops.timeout: "1h" counts hours`},
		{`gitops: {` + git + `, credentials: {username: {env: A}}}`, "spec.gitops.credentials.password: is missing"},
		{`gitops: {url: "ssh://git@example.com/a", credentials: {identity: {env: A}}}`, "spec.gitops.credentials: an ssh URL needs"},
		{`autoscaler: {expander: "most-pods,least-wast"}`, `spec.autoscaler.expander: "least-wast" is not known; did you mean least-waste?`},
		{`autoscaler: {utilizationThreshold: "50"}`, "spec.autoscaler.utilizationThreshold: "},
		{`autoscaler: {install: false, unneededTime: 5m}`, "spec.autoscaler.install: is false"},
	} {
		var spec ClusterSpec
		if err := yaml.UnmarshalStrict([]byte(test.spec), &spec); err != nil {
			t.Fatal(err)
		}
		var p Problems
		p.charts(&spec)
		if len(p) != count(test.want != "") || !strings.HasPrefix(p.Error(), test.want) {
			t.Errorf("%s\n got: %s\nwant: %s", test.spec, p, test.want)
		}
	}
}
