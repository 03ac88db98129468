package gke

import (
	"maps"
	"slices"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/mark"
	"davit.dev/davit/internal/provider"
)

// Grants are RBAC bindings inside the cluster. An IAM role would give the same rights in every cluster of the project.
const grantsTemplate = `{{- $scope := ternary "" "Cluster" .Values.namespaced }}
{{- range $role, $principals := .Values.roles }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $scope }}RoleBinding
metadata: {name: "davit:{{ $role }}"}
subjects:
{{- range $principals }}
  - {apiGroup: rbac.authorization.k8s.io, kind: {{ ternary "Group" "User" (hasPrefix "group:" .) }}, name: {{ regexReplaceAll "^(user|group|serviceAccount):" . "" | toJson }}}
{{- end }}
{{- if eq $role "plan" }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $scope }}Role, name: "davit:plan"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $scope }}Role
metadata: {name: "davit:plan"}
rules: [{apiGroups: ["*"], resources: ["*"], verbs: [get, list, watch]}]
{{- else }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ ternary "cluster-admin" $role (eq $role "admin") }}}
{{- end }}
{{- end }}
`

const (
	grantsRelease = "davit-grants"
	// maxRelease is Helm's limit on a name.
	maxRelease = 53
)

// grantCharts returns one release for the whole cluster and one in each namespace that a grant names.
func (d *design) grantCharts() (charts []provider.Chart) {
	scopes := map[string]map[string]any{}
	for _, grant := range d.spec.Access.Grants {
		namespaces := grant.Namespaces
		if len(namespaces) == 0 {
			namespaces = []string{""}
		}
		for _, namespace := range namespaces {
			if scopes[namespace] == nil {
				scopes[namespace] = map[string]any{"namespaced": namespace != ""}
			}
			path := "roles." + string(grant.Role)
			principals, _ := scopes[namespace][path].([]any)
			scopes[namespace][path] = append(principals, grant.Principal)
		}
	}
	for _, namespace := range slices.Sorted(maps.Keys(scopes)) {
		chart := v1alpha1.Chart{Name: grantsRelease, Namespace: "kube-system"}
		if namespace != "" {
			chart.Name, chart.Namespace = mark.Name(grantsRelease+"-"+namespace, maxRelease, illegalInName), namespace
		}
		charts = append(charts, provider.Chart{Chart: chart, Template: grantsTemplate, Defaults: scopes[namespace]})
	}
	return charts
}
