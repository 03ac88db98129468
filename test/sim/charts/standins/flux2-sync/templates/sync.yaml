{{- $source := deepCopy .Values.gitRepository.spec }}
{{- if .Values.secret.create }}
{{- $_ := set $source "secretRef" (dict "name" .Release.Name) }}
apiVersion: v1
kind: Secret
metadata: {name: {{ .Release.Name }}}
data:
  {{- range $key, $text := .Values.secret.data }}
  {{ $key }}: {{ b64enc $text | quote }}
  {{- end }}
{{- end }}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: {{ .Release.Name }}}
spec: {{ toJson $source }}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: {{ .Release.Name }}}
spec: {{ toJson (set (deepCopy .Values.kustomization.spec) "sourceRef" (dict "kind" "GitRepository" "name" .Release.Name)) }}
