{{- define "davit.labels" -}}
app.kubernetes.io/name: davit
app.kubernetes.io/component: operator
{{- end }}

{{/* The files of the CRDs that are served, as a JSON list. A format is a folder of apis. */}}
{{- define "davit.crdFiles" -}}
{{- $files := list }}
{{- range prepend .Values.serve "davit" | uniq }}
  {{- $found := $.Files.Glob (printf "apis/%s/*.yaml" .) }}
  {{- if not $found }}{{ fail (printf "serve: there is no format %q" .) }}{{ end }}
  {{- range $path, $_ := $found }}{{ $files = append $files $path }}{{ end }}
{{- end }}
{{- toJson $files }}
{{- end }}

{{/* The name of a shard's Deployment and of its leader's Lease. */}}
{{- define "davit.shardName" -}}
davit-operator{{ with . }}-{{ . }}{{ end }}
{{- end }}
