package incluster

import (
	"context"
	"fmt"
	"maps"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"davit.dev/davit/internal/provider"
)

// interrupt applies, and lets no call through after the given number of writes. It reports whether that cut the apply short.
func (w *world) interrupt(writes int) bool {
	ctx, kill := context.WithCancel(w.Context())
	defer kill()
	reviewed := w.mustPlan(provider.Apply)
	w.afterWrite = func() {
		if writes--; writes == 0 {
			kill()
		}
	}
	err := w.run(ctx, reviewed)
	w.mu.Lock()
	w.afterWrite = nil
	w.mu.Unlock()
	if ctx.Err() == nil {
		w.check(err)
	}
	w.check(reviewed.Covers(w.mustPlan(provider.Apply)))
	return ctx.Err() != nil
}

func (w *world) converge() {
	w.Helper()
	w.check(w.run(w.Context(), w.mustPlan(provider.Apply)))
	w.expect()
}

// notes lists the ConfigMaps that releases made in a namespace.
func (w *world) notes(namespace string) string {
	var names []string
	for _, item := range must(plane.Client().CoreV1().ConfigMaps(namespace).List(w.Context(), metav1.ListOptions{LabelSelector: "app.kubernetes.io/managed-by"})).Items {
		names = append(names, item.Name)
	}
	return fmt.Sprint(names)
}

func TestNextApplyFinishesAfterAKillAtAnyWrite(t *testing.T) {
	const (
		none   = `{}`
		first  = `charts: [{name: a, namespace: killed, chart: OCI/note, values: {extras: [old]}}]`
		second = `charts: [{name: a, namespace: killed, chart: OCI/note, values: {extras: [new]}}]`
	)
	holds := map[string]string{none: "[]", first: "[a old]", second: "[a new]"}
	for name, files := range map[string][3]string{
		"install":                  {none, first, first},
		"install, then changed":    {none, first, second},
		"upgrade":                  {first, second, second},
		"upgrade, then reverted":   {first, second, first},
		"upgrade, then removed":    {first, second, none},
		"uninstall":                {first, none, none},
		"uninstall, then restored": {first, none, first},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			for writes, cut := 1, true; cut; writes++ {
				w.want("%s", files[0])
				w.converge()
				w.want("%s", files[1])
				if cut = w.interrupt(writes); !cut && writes < 3 {
					t.Fatalf("the apply made only %d writes", writes-1)
				}
				w.want("%s", files[2])
				w.converge()
				if got := w.notes("killed"); got != holds[files[2]] {
					t.Fatalf("killed after write %d, the namespace ends with %s, want %s", writes, got, holds[files[2]])
				}
			}
		})
	}
}

func TestReleaseThatIsNeverReadyFailsAndIsRepaired(t *testing.T) {
	w := newWorld(t)
	w.repo.Add("pod", "1.0.0", map[string]string{"templates/pod.yaml": `
apiVersion: apps/v1
kind: Deployment
metadata: {name: picky}
spec:
  selector: {matchLabels: {app: picky}}
  template:
    metadata: {labels: {app: picky}}
    spec:
      nodeSelector: {kubernetes.io/os: {{ .Values.os }}}
      containers: [{name: main, image: example.com/picky}]`})
	const file = `charts: [{name: a, chart: OCI/pod, timeout: %s, values: {os: %s}}, {name: b, chart: OCI/note, after: [a]}]`
	w.want(file, "2s", "plan9")
	w.fails(w.run(t.Context(), w.expect("create Chart/a", "create Chart/b")), "Deployment/default/picky not ready")

	w.want(file, "2m", "linux")
	w.contains(w.apply("create Chart/a", "create Chart/b"), "release default/a is failed")
}

func TestReleaseOutlivesTheCRDOfItsObjects(t *testing.T) {
	w := newWorld(t)
	files := maps.Clone(noteChart)
	files["crds/widget.yaml"] = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]`
	files["templates/widget.yaml"] = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: a}"
	w.repo.Add("widget", "1.0.0", files)
	w.want(`charts: [{name: a, chart: OCI/widget}]`)
	w.apply("create Chart/a")

	w.tool("kubectl", "delete", "crd/widgets.example.com")
	w.apply("update Chart/a (missing)")

	w.tool("kubectl", "delete", "crd/widgets.example.com")
	w.want(`{}`)
	w.apply("delete Chart/a")
	w.equal(w.notes("default"), "[]")
}
