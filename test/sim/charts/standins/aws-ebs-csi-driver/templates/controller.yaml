{{- include "workload" (dict "name" "ebs-csi-controller" "args" (list (print "--k8s-tag-cluster-id=" .Values.controller.k8sTagClusterId))) }}
