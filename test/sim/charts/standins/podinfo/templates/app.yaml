{{- include "workload" (dict "name" .Release.Name "replicas" .Values.replicaCount) }}
---
apiVersion: v1
kind: Service
metadata: {name: {{ .Release.Name }}}
spec:
  selector: {app: {{ .Release.Name }}}
  ports: [{port: 9898}]
