{{- /* The real controller asks the instance metadata for a region and a VPC that it is not given, which pods cannot reach. */ -}}
{{- $args := list
  (print "--cluster-name=" (required "clusterName is missing" .Values.clusterName))
  (print "--aws-region=" (required "region is missing" .Values.region))
  (print "--aws-vpc-id=" (required "vpcId is missing" .Values.vpcId)) }}
{{- include "workload" (dict "name" .Release.Name "account" .Values.serviceAccount.name "replicas" .Values.replicaCount "args" $args) }}
