{{- /* As in the real chart the CRDs are part of the release, so Helm would delete them with it. */ -}}
{{- if .Values.installCRDs }}
{{ .Files.Get "flux-crds.yaml" }}
{{- end }}
