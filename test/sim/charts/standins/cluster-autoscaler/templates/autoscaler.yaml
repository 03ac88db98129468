{{- $cluster := required "autoDiscovery.clusterName is missing" .Values.autoDiscovery.clusterName }}
{{- $args := list (print "--node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabled,k8s.io/cluster-autoscaler/" $cluster) }}
{{- range $flag, $value := .Values.extraArgs }}
{{- $args = append $args (printf "--%s=%v" $flag $value) }}
{{- end }}
{{- $image := print .Values.image.repository ":" .Values.image.tag }}
{{- include "workload" (dict "name" .Release.Name "account" .Values.rbac.serviceAccount.name "image" $image "args" $args) }}
