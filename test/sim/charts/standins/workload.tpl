{{- /* A Deployment with a service account of its own. It takes a dict of name and, optionally, account, image, args and replicas. */ -}}
{{- define "workload" }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: {{ .account | default .name | quote }}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .name | quote }}}
spec:
  replicas: {{ if hasKey . "replicas" }}{{ .replicas }}{{ else }}1{{ end }}
  selector:
    matchLabels: {app: {{ .name | quote }}}
  template:
    metadata:
      labels: {app: {{ .name | quote }}}
    spec:
      serviceAccountName: {{ .account | default .name | quote }}
      containers:
        - name: main
          image: {{ .image | default "example.com/stand-in" | quote }}
          args: {{ toJson (.args | default list) }}
{{- end }}
