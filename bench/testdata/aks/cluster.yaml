apiVersion: davit.dev/v1alpha1
kind: Cluster
metadata: {name: bench-NUMBER}
spec:
  provider: aks
  region: westeurope
  version: "1.33"
  tags: {team: payments}
  network: {cidr: 10.20.0.0/16}
  nodePools:
    - {name: general, size: general-large, count: 3}
    - name: batch
      size: compute-2xlarge
      autoscale: {min: 0, max: 20}
      spot: true
      labels: {workload: batch}
      taints: [{key: batch, value: "true", effect: NoSchedule}]
