{{- $name := .Release.Name }}
apiVersion: v1
kind: ServiceAccount
metadata: {name: {{ $name }}}
---
apiVersion: v1
kind: Secret
metadata: {name: {{ $name }}}
data: {key: {{ .Values.key | b64enc | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "davit:{{ $name }}"}
rules:
{{- if not .Values.autoscalerImage }}
  - {apiGroups: [""], resources: [services], verbs: [list]}
  - {apiGroups: [""], resources: [services/status], verbs: [update]}
{{- else }}
  - apiGroups: [""]
    resources: [namespaces, nodes, pods, podtemplates, services, replicationcontrollers, persistentvolumes, persistentvolumeclaims, resourcequotas]
    verbs: [get, list, watch]
  - {apiGroups: [apps, batch, policy, storage.k8s.io, resource.k8s.io, autoscaling.x-k8s.io], resources: ["*"], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [nodes], verbs: [update, patch]}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  - {apiGroups: [""], resources: [pods/status], verbs: [update]}
  - {apiGroups: ["", events.k8s.io], resources: [events], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: {{ $name }}}
rules:
  - {apiGroups: [""], resources: [configmaps], verbs: [create, list, watch]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [cluster-autoscaler-status, cluster-autoscaler-priority-expander], verbs: [get, update, delete]}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ $name }}}
data: {backend.yaml: '{address: "127.0.0.1:8086", grpc_timeout: 2m}'}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: {{ $name }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects: [{kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace }}}]
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "davit:{{ $name }}"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "davit:{{ $name }}"}
subjects: [{kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace }}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ $name }}}
spec:
  # One at a time, since they elect no leader.
  replicas: 1
  strategy: {type: Recreate}
  selector: {matchLabels: {app.kubernetes.io/name: {{ $name }}}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: {{ $name }}}
      annotations: {davit.dev/key: {{ .Values.key | sha256sum | trunc 16 | quote }}}
    spec:
      serviceAccountName: {{ $name }}
      priorityClassName: system-cluster-critical
      # The key stays off the machines that run workloads, and a cluster with no worker can still grow.
      nodeSelector: {node-role.kubernetes.io/control-plane: ""}
      tolerations:
        - {key: node-role.kubernetes.io/control-plane, effect: NoSchedule}
        - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 30}
      dnsPolicy: Default
      securityContext: {runAsNonRoot: true, runAsUser: 65532, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: controller
          image: {{ .Values.image | quote }}
          args:
            - {{ .Values.command | quote }}
            {{- range $flag, $value := .Values.flags }}
            - {{ printf "--%s=%v" $flag $value | quote }}
            {{- end }}
          env:
            - {name: NODE_ADDRESS, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}
            - {name: TRITON_KEY_MATERIAL, valueFrom: {secretKeyRef: {name: {{ $name }}, key: key}}}
            {{- range $variable, $value := .Values.env }}
            - {name: {{ $variable | quote }}, value: {{ $value | quote }}}
            {{- end }}
          resources: {requests: {cpu: 20m, memory: 100Mi}}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
        {{- if .Values.autoscalerImage }}
        - name: autoscaler
          image: {{ .Values.autoscalerImage | quote }}
          command:
            - ./cluster-autoscaler
            - --cloud-provider=externalgrpc
            - --cloud-config=/config/backend.yaml
            - --leader-elect=false
            {{- range $flag, $value := .Values.extraArgs }}
            - {{ printf "--%s=%v" $flag $value | quote }}
            {{- end }}
          volumeMounts: [{name: config, mountPath: /config}]
          resources: {requests: {cpu: 50m, memory: 300Mi}}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
      volumes: [{name: config, configMap: {name: {{ $name }}}}]
        {{- end }}
{{- with .Values.logRelayPort }}
---
apiVersion: v1
kind: Service
metadata: {name: {{ $name }}-logs}
spec:
  type: NodePort
  selector: {app.kubernetes.io/name: {{ $name }}}
  ports: [{port: 5514, protocol: UDP, nodePort: {{ . }}}]
{{- end }}
