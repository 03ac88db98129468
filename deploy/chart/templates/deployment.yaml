{{- range $shard := prepend .Values.shards "" | uniq }}
{{- $name := include "davit.shardName" $shard }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "davit.labels" $ | nindent 4 }}
spec:
  replicas: {{ $.Values.replicas }}
  selector:
    matchLabels:
      app.kubernetes.io/instance: {{ $name }}
  template:
    metadata:
      labels:
        {{- include "davit.labels" $ | nindent 8 }}
        app.kubernetes.io/instance: {{ $name }}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
    spec:
      serviceAccountName: davit-operator
      # Long enough to release the leases in the cloud.
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      {{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" }}
      {{- with get $.Values $key }}
      {{ $key }}: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      containers:
        - name: operator
          image: {{ $.Values.image | quote }}
          args:
            - operator
            - --namespace={{ $.Release.Namespace }}
            - --metrics-address=:8080
            - --probe-address=:8081
            {{- with $shard }}
            - --shard={{ . }}
            {{- end }}
            {{- range $.Values.serve }}
            - --serve={{ . }}
            {{- end }}
            {{- range $.Values.args }}
            - {{ quote . }}
            {{- end }}
          env:
            - {name: DAVIT_HOME, value: /tmp/davit}
            {{- with $.Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: probes, containerPort: 8081}
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
            timeoutSeconds: 5
          resources: {{- toYaml $.Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        # It outlives the container, so a restarted operator can prove that its old leases are dead.
        - name: tmp
          emptyDir: {sizeLimit: 1Gi}
{{- end }}
