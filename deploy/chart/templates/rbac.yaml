{{- $crds := list }}
{{- range include "davit.crdFiles" . | fromJsonArray }}{{ $crds = append $crds ($.Files.Get . | fromYaml).spec }}{{ end -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: davit-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "davit.labels" . | nindent 4 }}
  {{- with .Values.serviceAccountAnnotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: davit-operator
  labels: {{- include "davit.labels" . | nindent 4 }}
rules:
  {{- range $crds }}
  - apiGroups: [{{ .group }}]
    resources: [{{ .names.plural }}]
    verbs: [get, list, watch, patch]
  {{- if hasKey ((first .versions).subresources | default dict) "status" }}
  - apiGroups: [{{ .group }}]
    resources: [{{ .names.plural }}/status]
    verbs: [patch]
  {{- end }}
  {{- end }}
  # It reads credentials, keeps them while a destroy needs them, and writes kubeconfigs.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: davit-operator
  labels: {{- include "davit.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: davit-operator}
subjects:
  - {kind: ServiceAccount, name: davit-operator, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: davit-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "davit.labels" . | nindent 4 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, update]
    resourceNames:
      {{- range prepend .Values.shards "" | uniq }}
      - {{ include "davit.shardName" . }}
      {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: davit-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "davit.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: davit-operator}
subjects:
  - {kind: ServiceAccount, name: davit-operator, namespace: {{ .Release.Namespace | quote }}}
---
# Bind this in a namespace to let a team manage its clusters. It is bound to no one by itself.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: davit-tenant
  labels: {{- include "davit.labels" . | nindent 4 }}
rules:
  {{- range $crds }}
  - apiGroups: [{{ .group }}]
    resources: [{{ .names.plural }}]
    verbs: [get, list, watch, create, update, patch, delete]
  {{- end }}
