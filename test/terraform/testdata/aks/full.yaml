apiVersion: davit.dev/v1alpha1
kind: Cluster
metadata: {name: full}
spec:
  provider: aks
  region: westeurope
  version: "1.33"
  tags: {team: payments, note: "${HOME} \"%{x}\""}
  network: {cidr: 10.20.0.0/16}
  api: {allowedCIDRs: [203.0.113.0/24]}
  kubeProxy: {conntrackMaxPerCore: 131072}
  access:
    grants: [{principal: 0b1ec71d-2222-4333-8444-555555555555, role: edit, namespaces: [apps]}]
  aks:
    tier: standard
    serviceAccounts: [{namespace: apps, name: reader}]
  nodePools:
    - {name: a-b, count: 2, maxPods: 40, diskGB: 80}
    - name: a_b
      size: compute-xlarge
      autoscale: {min: 0, max: 5}
      spot: true
      labels: {workload: batch, 1st: "yes"}
      taints: [{key: batch, value: "true", effect: NoSchedule}]
      tags: {team: data}
