package incluster

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"davit.dev/davit/internal/provider"
)

var gitOpsSteps = []string{"create Chart/cluster-outputs", "create Chart/flux-system", "create Chart/flux2"}

func TestGitOps(t *testing.T) {
	w := newWorld(t)
	const (
		source        = "gitrepository/flux-system"
		kustomization = "kustomization/flux-system"
		file          = `
gitops:
  url: https://git.example.com/fleet.git
  ref: refs/tags/v1
  path: /prod
  interval: 1m
  timeout: 30s
  credentials: {password: {env: TOKEN}}
  flux: {version: 2.10.6, values: {notificationController: {create: false}}}
  sync: {version: 1.7.2}`
	)
	w.secrets["TOKEN"] = "hush"
	w.want(file)
	if plan := w.apply(gitOpsSteps...); strings.Contains(plan, "hush") {
		t.Errorf("the token is in the plan: %s", plan)
	}
	w.inOrder("done flux2", "started flux-system")
	w.contains(w.tool("helm", "list", "-n", fluxNamespace), "flux2-2.10.6", "flux2-sync-1.7.2")
	w.contains(w.tool("flux", "export", "source", "git", "flux-system", "--with-credentials"),
		"url: https://git.example.com/fleet.git", "name: refs/tags/v1", "interval: 1m", "timeout: 30s", "password: aHVzaA==", "username: Z2l0")
	w.contains(w.get(fluxNamespace, kustomization, ".spec"), `"path":"/prod"`, `"substituteFrom":[{"kind":"ConfigMap","name":"cluster-outputs"`)
	w.contains(w.get(fluxNamespace, "configmap/cluster-outputs", ".data"), `"cluster_name":"prod"`, `"cluster_subnets":"subnet-1,subnet-2"`)
	w.equal(w.get(fluxNamespace, "deployments", ".items[*].metadata.name"), "helm-controller kustomize-controller source-controller")

	// Status has what Flux's controllers report.
	w.tool("kubectl", "patch", "-n", fluxNamespace, kustomization, "--subresource=status", "--type=merge", "-p", `{"status":{"lastAppliedRevision":"v1@sha1:abc"}}`)
	w.tool("kubectl", "patch", "-n", fluxNamespace, source, "--subresource=status", "--type=merge", "-p",
		`{"status":{"conditions":[{"type":"Ready","status":"False","reason":"Failed","message":"access denied","lastTransitionTime":"2026-01-01T00:00:00Z"}]}}`)
	w.mustPlan(provider.Read)
	w.equal(fmt.Sprint(*w.status.GitOps), "{v1@sha1:abc access denied}")

	// A destroy that stopped after suspending Flux is undone by an apply.
	w.tool("kubectl", "apply", "-f", `
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: workload, namespace: default, finalizers: [finalizers.fluxcd.io]}
spec: {interval: 1m, chartRef: {kind: OCIRepository, name: workload}}`)
	w.check(w.run(t.Context(), w.mustPlan(provider.Destroy)))
	w.equal(w.get("default", "helmrelease/workload", ".spec.suspend")+w.get(fluxNamespace, kustomization, ".spec.suspend"), "truetrue")
	w.apply("update Chart/flux-system (suspended)")
	w.equal(w.get("default", "helmrelease/workload", ".spec.suspend")+w.get(fluxNamespace, kustomization, ".spec.suspend"), "")

	// Flux prunes when a Kustomization is deleted while it has prune and is not suspended, and uninstalls when a HelmRelease is deleted.
	w.tool("kubectl", "patch", "-n", fluxNamespace, kustomization, "--type=merge", "-p", `{"metadata":{"finalizers":["finalizers.fluxcd.io"]}}`)
	var last string
	w.afterWrite = func() {
		data, err := plane.Client().Discovery().RESTClient().Get().
			AbsPath("/apis/kustomize.toolkit.fluxcd.io/v1/namespaces/flux-system/kustomizations/flux-system").DoRaw(t.Context())
		if err == nil {
			last = string(data)
		}
	}
	w.takeRequests()
	w.want(`{}`)
	w.apply("delete Chart/cluster-outputs", "delete Chart/flux-system", "delete Chart/flux2")
	w.inOrder("done flux-system", "started flux2")
	w.contains(last, `"prune":false`, `"suspend":true`)
	if deleted := slices.DeleteFunc(w.takeRequests(), func(r string) bool { return !strings.HasPrefix(r, "DELETE /apis/apiextensions") }); len(deleted) > 0 {
		t.Errorf("CRDs were deleted: %v", deleted)
	}
	w.equal(w.get("default", "helmrelease/workload", ".metadata.name}{.metadata.deletionTimestamp}{.metadata.finalizers"), "workload")
	w.equal(w.tool("kubectl", "get", "-n", fluxNamespace, "deployments,kustomizations,gitrepositories,secrets", "-o", "name"), "")

	// The CRDs that stayed are taken up again.
	w.want(`gitops: {url: "ssh://git@git.example.com/fleet.git", credentials: {identity: {env: TOKEN}, knownHosts: {env: TOKEN}}}`)
	w.apply(gitOpsSteps...)
	w.equal(w.get(fluxNamespace, "secret/flux-system", ".data"), `{"identity":"aHVzaA==","known_hosts":"aHVzaA=="}`)
}

func TestNullRemovesAValueThatDavitPasses(t *testing.T) {
	w := newWorld(t)
	w.want(`gitops: {url: "https://git.example.com/fleet.git", sync: {values: {kustomization: {spec: {postBuild: null}}}}}`)
	fields := fmt.Sprint(w.expect(gitOpsSteps...).Changes[1].Fields)
	w.contains(fields, `values.kustomization.spec.postBuild  "(null)"`)
	if strings.Contains(fields, "substituteFrom") {
		t.Errorf("Davit's value is still in %s", fields)
	}
}

func TestMonitoring(t *testing.T) {
	w := newWorld(t)
	w.want(`monitoring: {version: 60.1.2, values: {prometheus: {prometheusSpec: {retention: 3d, ruleSelectorNilUsesHelmValues: true}}}}`)
	w.apply("create Chart/kube-prometheus-stack")
	w.contains(w.get("monitoring", "configmap/kube-prometheus-stack-prometheus", ".data.spec"),
		`"retention":"3d"`, `"ruleSelectorNilUsesHelmValues":true`, `"serviceMonitorSelectorNilUsesHelmValues":false`)

	w.spec.Monitoring.Version = ""
	w.expect()
	w.equal(w.status.Charts[0].Version, "60.1.2")

	w.want(`{monitoring: {}, charts: [{name: kube-prometheus-stack, namespace: monitoring, chart: OCI/note}]}`)
	_, err := w.plan(provider.Apply)
	w.fails(err, "Davit installs a release of that name by itself")
}

func TestNewFluxSupportsTheClustersVersion(t *testing.T) {
	w := newWorld(t)
	for kubernetes, chart := range map[string]string{"1.31": "2.16.4", "1.32.5": "2.17.2", "1.34": "2.18.3"} {
		w.want(`{version: %q, gitops: {url: "https://git.example.com/fleet.git"}}`, kubernetes)
		w.contains(fmt.Sprint(w.expect(gitOpsSteps...).Changes[2].Fields), chart)
	}
}
