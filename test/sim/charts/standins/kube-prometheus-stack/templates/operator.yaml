{{- include "workload" (dict "name" (print .Release.Name "-operator")) }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}-prometheus}
data:
  spec: {{ toJson .Values.prometheus.prometheusSpec | quote }}
