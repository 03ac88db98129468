package incluster

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/provider"
)

func TestChartIsInstalledChangedRepairedAndRemoved(t *testing.T) {
	w := newWorld(t)
	const file = `charts: [{name: app, namespace: apps, chart: podinfo, repo: REPO, version: 6.7.0, wait: true, values: {replicaCount: %d}}]`
	w.want(file, 2)
	w.apply("create Chart/app")
	w.contains(w.tool("helm", "list", "-n", "apps"), "podinfo-6.7.0", "deployed")
	w.equal(w.get("apps", "deployment/app", ".status.readyReplicas"), "2")
	w.equal(fmt.Sprint(w.status.Charts), "[{app apps 6.7.0 deployed}]")

	// Davit's value wins over one that was set by hand.
	w.tool("kubectl", "scale", "-n", "apps", "deployment/app", "--replicas=1")
	w.want(file, 3)
	w.contains(w.apply("update Chart/app (values.replicaCount)"), `"from":2,"to":3`)
	w.equal(w.get("apps", "deployment/app", ".spec.replicas"), "3")

	w.tool("kubectl", "delete", "-n", "apps", "service/app")
	w.contains(w.apply("update Chart/app (missing)"), "services/apps/app")
	w.equal(w.get("apps", "service/app", ".metadata.name"), "app")

	w.tool("helm", "upgrade", "-n", "apps", "app", w.server+"/charts/podinfo/6.7.1/chart.tgz", "--set", "replicaCount=1")
	w.apply("update Chart/app (chart, version, values.replicaCount)")

	for _, flags := range [][]string{nil, {"--keep-history"}} {
		w.tool("helm", append([]string{"uninstall", "-n", "apps", "app"}, flags...)...)
		w.apply("create Chart/app")
	}

	w.want(`{}`)
	w.contains(w.apply("delete Chart/app"), `"destructive":true`)
	w.equal(w.tool("kubectl", "get", "-n", "apps", "deployments,services,secrets", "-o", "name"), "")
}

func TestValuesReachTheChartAsWritten(t *testing.T) {
	w := newWorld(t)
	w.want(`charts: [{name: a, chart: note, repo: REPO, values: {text: null, big: 12345678, "a.b": {c: [1, {d: x}], e: {}}}}]`)
	w.contains(w.apply("create Chart/a"), `"path":"values.text","from":null,"to":"(null)"`, `"to":12345678`)
	w.equal(w.get("default", "configmap/a", ".data.values"), `{"a.b":{"c":[1,{"d":"x"}],"e":{}},"big":12345678}`)

	w.want(`charts: [{name: a, chart: note, repo: REPO}]`)
	w.apply(`update Chart/a (values.a\.b.c, values.a\.b.e, values.big, values.text)`)
	w.equal(w.get("default", "configmap/a", ".data.values"), `{"text":"default"}`)
}

func TestVersionIsSticky(t *testing.T) {
	w := newWorld(t)
	w.want(`charts: [{name: a, chart: OCI/note}]`)
	w.apply("create Chart/a")
	w.repo.Add("note", "1.1.0", noteChart)
	w.repo.Add("note", "2.0.0", noteChart)
	w.want(`charts: [{name: a, chart: OCI/note, values: {text: new}}]`)
	w.apply("update Chart/a (values.text)")
	w.equal(w.status.Charts[0].Version, "1.0.0")
	w.want(`charts: [{name: a, chart: OCI/note, values: {text: new}, version: 1.x}]`)
	w.expect()
	w.want(`charts: [{name: a, chart: OCI/note, values: {text: new}, version: ^1.1}]`)
	w.apply("update Chart/a (version)")
	w.equal(w.status.Charts[0].Version, "1.1.0")
}

func TestFolderChangeIsPlanned(t *testing.T) {
	w := newWorld(t)
	w.want(`charts: [{name: a, chart: note}]`)
	_, err := w.plan(provider.Apply)
	w.fails(err, "names a folder, and no file may be read here")

	w.folder = fstest.MapFS{"note/Chart.yaml": {Data: []byte("{apiVersion: v2, name: note, version: 0.1.0}")}}
	for path, text := range noteChart {
		w.folder["note/"+path] = &fstest.MapFile{Data: []byte(text)}
	}
	w.apply("create Chart/a")
	w.folder["note/values.yaml"].Data = []byte("{text: edited, extras: []}")
	w.apply("update Chart/a (content)")
	w.equal(w.get("default", "configmap/a", ".data.values"), `{"text":"edited"}`)
}

func TestNewNamespaceReplacesAndEqualNamesCoexist(t *testing.T) {
	w := newWorld(t)
	w.want(`charts: [{name: a, namespace: one, chart: note, repo: REPO}]`)
	w.apply("create Chart/a")
	w.want(`charts: [{name: a, namespace: two, chart: note, repo: REPO}]`)
	w.contains(w.apply("replace Chart/a (namespace)"), `"destructive":true`)
	w.equal(w.get("one", "configmap/a", ".metadata.name"), "")
	w.want(`charts: [{name: a, namespace: one, chart: note, repo: REPO}, {name: a, namespace: two, chart: note, repo: REPO}]`)
	w.apply("create Chart/one/a")
	w.want(`charts: [{name: a, namespace: one, chart: note, repo: REPO}]`)
	w.apply("delete Chart/two/a")
}

func TestOrderHoldsInBothDirections(t *testing.T) {
	w := newWorld(t)
	w.builtIn = []provider.Chart{{Chart: v1alpha1.Chart{Name: "webhook", Chart: "podinfo", Repo: "https://charts.example.com"}, First: true}}
	w.want(`charts: [{name: a, chart: note, repo: REPO, after: [z]}, {name: z, chart: note, repo: REPO}]`)
	w.apply("create Chart/a", "create Chart/webhook", "create Chart/z")
	w.inOrder("done webhook", "started z", "done z", "started a")
	w.equal(w.get("default", "deployment/webhook", ".status.readyReplicas"), "1")

	w.builtIn = nil
	w.want(`{}`)
	w.apply("delete Chart/a", "delete Chart/webhook", "delete Chart/z")
	w.inOrder("done a", "started z", "done z", "started webhook")
}

func TestForeignReleaseIsNeverTouched(t *testing.T) {
	w := newWorld(t)
	w.want(`charts: [{name: theirs, namespace: others, chart: note, repo: REPO, values: {text: ours}}]`)
	planned := w.expect("create Chart/theirs")
	w.tool("helm", "install", "-n", "others", "--create-namespace", "theirs", "note", "--repo", w.server+"/charts")

	w.fails(w.run(t.Context(), planned), "others/theirs was not installed by Davit")
	_, err := w.plan(provider.Apply)
	w.fails(err, "others/theirs was not installed by Davit")
	w.want(`{}`)
	w.expect()
	w.equal(w.tool("kubectl", "get", "-n", "others", "secrets", "-o", "name"), "secret/sh.helm.release.v1.theirs.v1\n")
	w.equal(w.get("others", "configmap/theirs", ".data.values"), `{"text":"default"}`)
}

func TestSecretsReachNoPlanAndNoError(t *testing.T) {
	w := newWorld(t)
	var shown []string
	w.secrets["PASSWORD"] = "first-hush"
	const file = `charts: [{name: a, chart: note, repo: REPO, secretValues: [{path: auth.password, from: {env: PASSWORD}}]}]`
	w.want(file)
	shown = append(shown, w.apply("create Chart/a"))
	w.contains(w.get("default", "configmap/a", ".data.values"), `"password":"first-hush"`)

	w.secrets["PASSWORD"] = "second-hush"
	shown = append(shown, w.apply("update Chart/a (values.auth.password)"))

	w.repo.Add("note", "2.0.0", map[string]string{"templates/a.yaml": `{{ fail (print .Values.auth.password " " (b64enc .Values.auth.password)) }}`})
	w.spec.Charts[0].Version = "2.0.0"
	err := w.run(t.Context(), w.expect("update Chart/a (version)"))
	w.fails(err, "(secret) (secret)")

	// Once the file no longer names the secret, only the release knows that the value was one.
	w.tool("helm", "upgrade", "a", w.server+"/charts/note/1.0.0/chart.tgz", "--reuse-values")
	w.want(`charts: [{name: a, chart: note, repo: REPO, values: {auth: {password: plain}}}]`)
	shown = append(shown, err.Error(), w.apply("update Chart/a (chart, values.auth.password)"))
	if all := strings.Join(shown, "\n"); strings.Contains(all, "hush") {
		t.Errorf("a secret is in:\n%s", all)
	}

	delete(w.secrets, "PASSWORD")
	w.want(file)
	_, err = w.plan(provider.Apply)
	w.fails(err, "chart a: the secret for auth.password: PASSWORD is not set")
}

func TestEmptyPlanListsReleasesOnceAndDownloadsNothing(t *testing.T) {
	w := newWorld(t)
	w.want(`charts: [{name: a, chart: OCI/note}, {name: b, chart: OCI/note}, {name: c, chart: OCI/note}, {name: d, chart: OCI/note}]`)
	w.apply("create Chart/a", "create Chart/b", "create Chart/c", "create Chart/d")
	downloads := w.repo.Requests()
	w.takeRequests()
	w.expect()
	w.equal(fmt.Sprint(w.takeRequests(), w.repo.Requests()-downloads), "[GET /api/v1/secrets GET /api/v1/configmaps] 0")
}

func TestUnusedClusterIsNotContacted(t *testing.T) {
	w := newWorld(t)
	for _, goal := range []provider.Goal{provider.Apply, provider.Read, provider.Destroy} {
		w.check(w.run(t.Context(), w.mustPlan(goal)))
	}
	w.equal(fmt.Sprint(w.takeRequests()), "[]")
}

func TestPlanReadsTheSameBeforeTheClusterExists(t *testing.T) {
	w := newWorld(t)
	w.want(`{gitops: {url: "https://git.example.com/fleet.git"}, monitoring: {}}`)
	steps := []string{"create Chart/cluster-outputs", "create Chart/flux-system", "create Chart/flux2", "create Chart/kube-prometheus-stack"}
	later := w.expect(steps...)
	w.takeRequests()
	w.health, w.outputs = v1alpha1.Absent, v1alpha1.Outputs{}
	w.equal(w.expect(steps...).ID, later.ID)
	w.equal(fmt.Sprint(w.takeRequests()), "[]")
}

func TestUnreachableClusterIsUnknown(t *testing.T) {
	// The kernel accepts connections for this listener, and nothing ever answers them.
	silent := must(net.Listen("tcp", "127.0.0.1:0"))
	defer func() { _ = silent.Close() }()
	closed := must(net.Listen("tcp", "127.0.0.1:0"))
	_ = closed.Close()

	w := newWorld(t)
	w.used = true
	unknown := func(name, reason string) {
		t.Helper()
		plan := w.mustPlan(provider.Apply)
		if !plan.Empty() || len(plan.Unknown) != 1 {
			t.Fatalf("the plan has changes %v and unknown %v", plan.Changes, plan.Unknown)
		}
		w.equal(plan.Unknown[0].String(), name)
		w.contains(plan.Unknown[0].Reason, reason)
	}
	w.config.Host = "https://" + silent.Addr().String()
	unknown("Chart/*", "took no connection")

	w.want(`charts: [{name: a, chart: OCI/note}]`)
	w.config.Host = "https://" + closed.Addr().String()
	unknown("Chart/a", "connection refused")
	w.mustPlan(provider.Read)
	w.contains(w.status.Message, "charts are unknown")

	w.health = v1alpha1.Stopped
	unknown("Chart/a", "not running")
}

func TestReadOnlyRolePlansTheSame(t *testing.T) {
	w := newWorld(t)
	w.want(`charts: [{name: a, chart: OCI/note}]`)
	w.apply("create Chart/a")
	w.tool("kubectl", "delete", "configmap/a")
	w.want(`charts: [{name: a, chart: OCI/note}, {name: b, chart: OCI/note}]`)
	steps := []string{"update Chart/a (missing)", "create Chart/b"}
	admins := w.expect(steps...)

	w.config.Impersonate.UserName = "planner"
	if plan := w.mustPlan(provider.Apply); !plan.Empty() || len(plan.Unknown) != 2 {
		t.Errorf("with no rights, the plan has changes %v and unknown %v", plan.Changes, plan.Unknown)
	}
	w.tool("kubectl", "create", "clusterrole", "planner", "--verb=get,list", "--resource=*.*")
	w.tool("kubectl", "create", "clusterrolebinding", "planner", "--clusterrole=planner", "--user=planner")
	w.eventually("the role counts", func() bool { return len(w.mustPlan(provider.Apply).Unknown) == 0 })
	w.equal(w.expect(steps...).ID, admins.ID)
}

func TestDerivedValuesAreReferences(t *testing.T) {
	w := newWorld(t)
	tag := "v1.33.1"
	w.builtIn = []provider.Chart{{
		Chart: v1alpha1.Chart{Name: "a", Chart: "note", Repo: "https://charts.example.com"},
		Derived: []provider.Derived{
			{Path: "text", Shown: "Network/prod", Value: func() string { return w.outputs.Network }},
			{Path: "tag", Shown: "v1.33", Value: func() string { return tag }, Keep: func(live string) bool { return strings.HasPrefix(live, "v1.33.") }},
		},
	}}
	w.contains(w.apply("create Chart/a"), `"to":"Network/prod"`)
	tag, w.outputs.Network = "v1.33.2", "vpc-2"
	w.contains(w.apply("update Chart/a (values.text)"), `"from":"vpc-1","to":"Network/prod"`)
	w.equal(w.get("default", "configmap/a", ".data.values"), `{"tag":"v1.33.1","text":"vpc-2"}`)

	t.Setenv(mirrorVariable, "")
	w.expect()
	w.builtIn[0].Settings.Install = new(false)
	w.apply("delete Chart/a")
	if slices.ContainsFunc(w.status.Charts, func(c v1alpha1.ObservedChart) bool { return c.Name == "a" }) {
		t.Errorf("status still has %v", w.status.Charts)
	}
}
