apiVersion: davit.dev/v1alpha1
kind: Cluster
metadata: {name: full}
spec:
  provider: gke
  region: europe-west1
  version: "1.33"
  tags: {team: payments}
  network: {cidr: 10.20.0.0/16, serviceCIDR: 172.20.0.0/16}
  api: {allowedCIDRs: [203.0.113.0/24, 127.0.0.0/8]}
  gke:
    autoscalingProfile: optimizeUtilization
    serviceAccounts: [{namespace: apps, name: reader, roles: [roles/storage.objectViewer]}]
  nodePools:
    - {name: a-b, count: 3, maxPods: 32, diskGB: 80, gke: {metadata: {script: "echo ${HOME}\n%{x}"}, networkTags: [web]}}
    - name: a_b
      size: compute-xlarge
      autoscale: {min: 0, max: 6}
      spot: true
      labels: {workload: batch, 1st: "yes"}
      taints: [{key: batch, value: "true", effect: NoSchedule}]
      tags: {team: data}
      gke: {podCIDR: 10.96.0.0/20}
